#include "api/service_records.h"

#include <algorithm>

#include "auth/permissions.h"
#include "control/metering.h"
#include "control/services.h"
#include "control/why.h"

namespace gpuyard::api {
namespace {

ReplicaState state_of(const control::State& state, const Replica& replica, Time now) {
  const Job& job = state.jobs.at(replica.job);
  if (job.state == JobState::stopping && !replica.reprieved) return ReplicaState::stopping;
  if (replica.retired_at) return ReplicaState::draining;
  if (job.state == JobState::queued) return ReplicaState::queued;
  if (!replica.healthy) return replica.unwell_since ? ReplicaState::unwell : ReplicaState::starting;
  return control::is_leaving(state, replica, now) ? ReplicaState::leaving : ReplicaState::ready;
}

ServiceState state_of(const Deployment& deployment, const ServiceRecord& record) {
  const auto is_older = [&](const Replica& replica) {
    return !replica.retired_at && replica.revision != deployment.revision.number;
  };
  if (record.wanted == 0)
    return record.range.max == 0 ? ServiceState::stopped : ServiceState::sleeping;
  if (record.ready + record.spares == 0)
    return deployment.failing() ? ServiceState::failing : ServiceState::starting;
  if (std::ranges::any_of(deployment.replicas, is_older)) return ServiceState::updating;
  return record.ready < record.wanted ? ServiceState::degraded : ServiceState::ready;
}

std::string cards_text(const Member& member) {
  const Holding& card = member.devices.front();
  if (!card.whole()) return text("{} of {}", rough_size(mib(card.memory_mib)), card.model);
  return text("{}:{}", card.model, member.devices.size());
}

void add_details(const control::State& state, const Deployment& deployment, std::int64_t tokens,
                 Time now, ServiceRecord& record) {
  record.revision = deployment.revision.number;
  record.rolled_back = deployment.rolled_back;
  if (deployment.failures > 0 || deployment.rolled_back) record.setback = deployment.setback;
  if (deployment.not_before > now) record.next_try = deployment.not_before;
  Money cost = deployment.spent;
  control::Reasons reasons(state, now);
  for (const Replica& replica : deployment.replicas) {
    const Job& job = state.jobs.at(replica.job);
    ReplicaRecord& shown = record.replicas.emplace_back(
        ReplicaRecord{job.id, state_of(state, replica, now), replica.why_retired, replica.revision,
                      replica.spare_in.has_value()});
    if (const auto seen = record.figures.replicas.find(job.id);
        seen != record.figures.replicas.end())
      shown.figures = seen->second;
    const Attempt* attempt = job.current();
    cost += cost_of(job, attempt == nullptr ? now : control::accrued_until(state, *attempt, now));
    if (attempt == nullptr) shown.reason = reasons.of(job);
    if (attempt == nullptr) continue;
    const Member& first = attempt->placement().front();
    shown.cluster = attempt->cluster;
    shown.node = first.node;
    if (!first.devices.empty()) shown.gpus = cards_text(first);
  }
  record.tokens = tokens;
  record.cost = cost;
  if (tokens == 0) return;
  const __int128 for_a_million = __int128{cost.count} * 1'000'000 / tokens;
  record.cost_per_million = {
      static_cast<std::int64_t>(std::min<__int128>(for_a_million, INT64_MAX))};
}

}  // namespace

ServiceRecord record_of(const control::State& state, const ServiceSpec& service, const User& reader,
                        const gateway::Figures& figures, std::int64_t tokens, Time now) {
  const Deployment& deployment = state.services.at(service.name).deployment;
  ServiceRecord record{.name = service.name,
                       .team = *service.team,
                       .protocol = service.protocol,
                       .wanted = deployment.wanted,
                       .range = service.replicas,
                       .token_prices = service.token_prices,
                       .currency = state.config->pool.currency,
                       .figures = figures};
  for (const Replica& replica : deployment.replicas) {
    if (replica.healthy && !replica.retired_at) ++(replica.spare_in ? record.spares : record.ready);
    const auto host = replica.attempt ? state.hosts().find(replica.node) : state.hosts().end();
    record.simulated =
        record.simulated || (host != state.hosts().end() && host->second.node.inventory.simulated);
  }
  record.state = state_of(deployment, record);
  if (const auto all = static_cast<double>(figures.answered + figures.failed); all > 0)
    record.availability = static_cast<double>(figures.answered) / all;
  if (auth::may_see(reader, service)) add_details(state, deployment, tokens, now, record);
  return record;
}

}  // namespace gpuyard::api
