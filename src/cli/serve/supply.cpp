#include "cli/serve/supply.h"

#include <algorithm>
#include <set>

#include "api/messages.h"
#include "base/text.h"
#include "codec/machines.h"
#include "model/engine_needs.h"
#include "reports/node_records.h"
#include "sched/candidate.h"

namespace gpuyard::cli {
namespace {

using reports::GpuRecord;
using reports::NodeRecord;
using sizing::CardKind;

template <class T>
Result<T> document(Session& session, const char* kind, const std::string& name) {
  return codec::from_json<T>(TRY(session.get(api_path({"documents", kind, name}))));
}

Result<std::string> team_of(Session& session, const ServiceSpec& service) {
  if (service.team) return *service.team;
  if (const auto present = document<ServiceSpec>(session, "Service", service.name))
    return *present->team;
  const auto status =
      TRY(codec::from_json<api::PoolStatus>(TRY(session.get(api_path({"status"})))));
  if (status.teams.size() == 1) return status.teams.front();
  if (status.teams.empty()) return invalid("{} is in no team; ask an admin", status.user);
  return invalid("--team: {} is in several; choose one of {}", status.user,
                 joined(status.teams, ", "));
}

Result<std::map<std::string, Cluster>> clusters_for(Session& session, const ServiceSpec& service,
                                                    const Team& team) {
  const std::vector<std::string>& named = service.recipe.job.clusters;
  std::map<std::string, Cluster> clusters;
  for (Cluster& cluster : TRY(session.records<Cluster>(api_path({"documents", "Cluster"})))) {
    const std::string name = cluster.name;
    const bool wanted =
        named.empty() || std::ranges::count(named, name) > 0 || service.spares.contains(name);
    if (wanted && may_use(team, cluster)) clusters[name] = std::move(cluster);
  }
  return clusters;
}

// Empty if any will do.
Result<std::vector<Runtime>> runtimes_for(Session& session, const Recipe& recipe,
                                          const std::vector<GpuRecord>& cards) {
  const JobSpec& job = recipe.job;
  if (job.runtime.value_or(Runtime::any) != Runtime::any) return std::vector{*job.runtime};
  std::vector<Runtime> runtimes;
  if (job.environment) {
    const auto environment =
        TRY(document<EnvironmentSpec>(session, "Environment", *job.environment));
    for (const auto& [name, _] : environment.variants) runtimes.emplace_back(name);
    return runtimes;
  }
  if (job.runtime) return runtimes_of(*recipe.engine);
  if (cards.empty() || (job.gpus && !job.gpus->models.empty())) return runtimes;
  const auto pools = TRY(session.records<Pool>(api_path({"documents", "Pool"})));
  if (!pools.empty() && pools[0].default_runtime) return std::vector{*pools[0].default_runtime};
  const bool has_cuda = std::ranges::any_of(
      cards, [](const GpuRecord& card) { return card.device.vendor == Vendor::nvidia; });
  return std::vector{has_cuda ? Runtime::cuda : runtime_of(cards[0].device.vendor)};
}

bool is_asked_for(const JobSpec& job, const Device& card) {
  const auto names_it = [&](const std::string& name) {
    const std::string key = model_key(name);
    return key == model_key(card.model) || key == model_key(card.family.value_or("")) ||
           key == card.vendor.name();
  };
  return (!job.gpus || job.gpus->models.empty() ||
          std::ranges::any_of(job.gpus->models, names_it)) &&
         (!job.form || job.form == card.form) &&
         card.nominal_memory >= job.gpu_memory.value_or(Bytes{});
}

// Both engines have left the older architectures behind, and from Ampere on they unpack FP8
// weights themselves. Whoever names a model of card is believed.
std::optional<std::string> why_unfit(const Recipe& recipe, const sizing::Facts& facts,
                                     const Device& card) {
  const auto& gpus = recipe.job.gpus;
  if (recipe.engine == InferenceEngine::llama_cpp || (gpus && !gpus->models.empty())) return {};
  const Specs& specs = codec::builtin_catalog().specs_of(card);
  const int architecture = card.vendor != Vendor::nvidia
                               ? 0
                               : architecture_of(card.compute_capability.value_or(
                                     specs.compute_capability.value_or("")));
  if (architecture > 0 && architecture < 75) return text("is too old for {}", *recipe.engine);
  if (facts.precision == "fp8" && specs.fp8 == false && architecture < 80) return "lacks FP8";
  return {};
}

Bytes largest_slice(const JobSpec& job, const Device& card, const Cluster& cluster) {
  const bool in_software = sched::can_be_limited(card.vendor) ||
                           std::ranges::count(cluster.unenforced_slices, card.vendor) > 0;
  if (in_software && card.partitioned != true && job.isolation != Isolation::hardware)
    return mib(*card.total_mib);
  if (card.partitions.empty()) return {};
  return mib(std::ranges::max(card.partitions, {}, &Partition::memory_mib).memory_mib);
}

// Cards of one model may differ in size, as ECC takes some. The smallest speaks for all.
CardKind& kind_of(const Device& card, const NodeRecord& node, std::vector<CardKind>& kinds) {
  const CardKind own{.model = card.model,
                     .runtime = runtime_of(card.vendor),
                     .nominal = card.nominal_memory,
                     .size = mib(*card.total_mib),
                     .cpus = {node.cpus.count / std::max(node.cards, 1)},
                     .ram = {node.memory.count / std::max(node.cards, 1)}};
  const auto found = std::ranges::find(kinds, card.model, &CardKind::model);
  if (found == kinds.end()) return kinds.emplace_back(own);
  found->size = std::min(found->size, own.size);
  found->cpus = std::min(found->cpus, own.cpus);
  found->ram = std::min(found->ram, own.ram);
  return *found;
}

}  // namespace

Result<CardSupply> supply_for(Session& session, const ServiceSpec& service,
                              const sizing::Facts& facts) {
  const JobSpec& job = service.recipe.job;
  CardSupply supply{TRY(team_of(session, service))};
  const auto team = TRY(document<Team>(session, "Team", supply.team));
  const auto clusters = TRY(clusters_for(session, service, team));
  const auto cards = TRY(session.records<GpuRecord>(api_path({"gpus"})));
  const auto runtimes = TRY(runtimes_for(session, service.recipe, cards));
  std::map<std::string, NodeRecord> nodes;
  for (const NodeRecord& node : TRY(session.records<NodeRecord>(api_path({"nodes"})))) {
    if (!clusters.contains(node.cluster)) continue;
    supply.most_cpus = std::max(supply.most_cpus, node.cpus);
    nodes[node.name] = node;
  }

  std::set<std::string> passed_over;
  std::map<std::pair<std::string, std::string>, int> counts;  // by node and model
  for (const GpuRecord& record : cards) {
    const Device& card = record.device;
    if (!nodes.contains(record.node) || !is_asked_for(job, card)) continue;
    const Runtime runtime = runtime_of(card.vendor);
    if (!runtimes.empty() && std::ranges::count(runtimes, runtime) == 0) {
      const bool by_default = !job.runtime && !job.environment;
      passed_over.insert(text("{} runs {}{}", card.model, runtime,
                              by_default ? " (see --runtime and --environment)" : ""));
    } else if (!card.total_mib) {
      passed_over.insert(text("{} does not tell its size", card.model));
    } else {
      CardKind& kind = kind_of(card, nodes.at(record.node), supply.kinds);
      kind.unfit = why_unfit(service.recipe, facts, card);
      if (kind.unfit) passed_over.insert(text("{} {}", card.model, *kind.unfit));
      if (card.partitioned != true)
        kind.most_in_a_node = std::max(kind.most_in_a_node, ++counts[{record.node, card.model}]);
      kind.largest_slice =
          std::max(kind.largest_slice, largest_slice(job, card, clusters.at(record.cluster)));
    }
  }
  std::ranges::sort(supply.kinds, {},
                    [](const CardKind& kind) { return std::tie(kind.size, kind.model); });
  supply.passed_over.assign(passed_over.begin(), passed_over.end());
  return supply;
}

}  // namespace gpuyard::cli
