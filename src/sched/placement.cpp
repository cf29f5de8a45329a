#include "sched/placement.h"

#include "sched/filter/filter.h"
#include "sched/score/score.h"

namespace gpuyard::sched {
namespace {

Placement placement_at(const Candidate& c) {
  const Node& node = c.host.node;
  Member member{.node_id = node.id, .node = node.name, .cpus = c.cpus, .memory = c.memory};
  for (std::size_t i = 0; std::ssize(member.devices) < c.demand.cards; ++i) {
    const Device& device = node.inventory.devices[c.group->cards.at(i)];
    if (!c.host.is_free(device)) continue;
    member.devices.push_back({.uuid = device.uuid,
                              .index = device.index,
                              .model = device.model,
                              .memory_mib = device.total_mib.value_or(0),
                              .total_mib = device.total_mib.value_or(0),
                              .simulated = device.simulated,
                              .price = price_of(c.cluster(), device)});
  }
  return {node.cluster, std::move(member), score_terms(c)};
}

}  // namespace

std::optional<Placement> place(const View& view, const Demand& demand,
                               const std::set<NodeId>* among) {
  std::optional<Candidate> best;
  double best_score = 0;
  const auto consider = [&](const Candidate& candidate) {
    if (first_obstacle(candidate)) return;
    const double value = score(candidate);
    if (best && value <= best_score) return;
    best.emplace(candidate);
    best_score = value;
  };
  if (among == nullptr) {
    for (const auto& [_, host] : view.hosts) for_each_candidate(view, demand, host, consider);
  } else {
    for (const NodeId id : *among) {
      const auto found = view.hosts.find(id);
      if (found != view.hosts.end()) for_each_candidate(view, demand, found->second, consider);
    }
  }
  return best ? std::optional(placement_at(*best)) : std::nullopt;
}

bool could_ever_run(const View& view, const Demand& demand) {
  bool any_node = false;
  bool possible = false;
  for (const auto& [_, host] : view.hosts) {
    for_each_candidate(view, demand, host, [&](const Candidate& candidate) {
      const auto obstacle = first_obstacle(candidate);
      any_node = true;
      possible = possible || !obstacle || obstacle->filter->remedy != Remedy::none;
    });
    if (possible) return true;
  }
  return !any_node;
}

}  // namespace gpuyard::sched
