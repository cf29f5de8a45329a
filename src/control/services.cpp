// Events that concern services. tending.cpp acts on them.
#include "control/services.h"

#include <algorithm>

namespace gpuyard::control {
namespace {

// For the replacement of a replica that `node drain --evict` wants gone.
constexpr Duration least_notice = 2min;

template <class AnyState>
auto* replica_of(AnyState& state, const std::string& service, const JobId& job) {
  const auto upkeep = state.services.find(service);
  decltype(upkeep->second.deployment.replicas.data()) found = nullptr;
  if (upkeep == state.services.end()) return found;
  for (auto& replica : upkeep->second.deployment.replicas) {
    if (replica.job == job) found = &replica;
  }
  return found;
}

}  // namespace

void on_replica_news(State& state, const std::string& service, const ReplicaNews& news, Time now) {
  Replica* replica = replica_of(state, service, news.job);
  if (replica == nullptr) return;
  replica->healthy = news.healthy && replica->attempt;
  replica->drained = news.drained && replica->retired_at;
  stir_service(state, service, now);
}

void restore_service(State& state, Deployment deployment, Time now) {
  const std::string name = deployment.name;
  state.services[name].deployment = std::move(deployment);
  stir_service(state, name, now);
}

void stir_service(State& state, const std::string& name, Time at) {
  const auto found = state.services.find(name);
  if (found == state.services.end()) return;
  std::optional<Time>& due = found->second.due;
  if (due && *due <= at) return;
  if (due) state.services_due.erase({*due, name});
  due = at;
  state.services_due.emplace(at, name);
}

void stir_services_on(State& state, NodeId node, Time now) {
  for (const AttemptId& attempt : state.tenancies.at(node).attempts) {
    if (const auto& service = state.jobs.at(attempt.job).submission->service)
      stir_service(state, *service, now);
  }
}

void clear_replicas_from(State& state, NodeId node, std::optional<Time> by, Time now) {
  for (const AttemptId& attempt : state.tenancies.at(node).attempts) {
    const Job& job = state.jobs.at(attempt.job);
    if (!job.submission->service) continue;
    replica_of(state, *job.submission->service, job.id)->leave_by =
        by ? std::optional(std::max(*by - 2 * *job.spec().grace, now + least_notice)) : by;
  }
  stir_services_on(state, node, now);
}

void reprieve(State& state, const Job& job, Time now) {
  Replica& replica = *replica_of(state, *job.submission->service, job.id);
  if (!replica.healthy || replica.drained || job.state == JobState::stopping) return;
  replica.reprieved = true;
  replica.stop_by = now + *job.spec().grace / 2;
}

std::optional<Duration> grace_left(const State& state, const Job& job) {
  const auto& service = job.submission->service;
  if (!service || !job.current()->evicted_for) return job.spec().grace;
  if (replica_of(state, *service, job.id)->reprieved) return std::nullopt;
  return *job.spec().grace / 2;
}

}  // namespace gpuyard::control
