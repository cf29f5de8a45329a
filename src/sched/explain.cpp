#include "sched/explain.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"

namespace gpuyard::sched {
namespace {

constexpr std::size_t nodes_named = 3;
constexpr std::size_t misses_summarised = 3;

struct NodeMiss {
  Obstacle obstacle;
  std::string reason;
};

// That of the node's group which comes nearest; nothing if one fits.
std::optional<NodeMiss> miss_on(const View& view, const Demand& demand, const Host& host) {
  std::optional<NodeMiss> nearest;
  bool fits = false;
  for_each_candidate(view, demand, host, [&](const Candidate& candidate) {
    const auto obstacle = first_obstacle(candidate);
    fits = fits || !obstacle;
    if (fits || (nearest && nearest->obstacle.passed >= obstacle->passed)) return;
    nearest = {*obstacle, obstacle->filter->reason(candidate)};
  });
  return fits ? std::nullopt : nearest;
}

}  // namespace

Explanation explain(const View& view, const Demand& demand) {
  std::map<std::pair<int, std::string>, Miss> by_nearness;
  for (const auto& [_, host] : view.hosts) {
    const auto found = miss_on(view, demand, host);
    if (!found) continue;
    const Filter& filter = *found->obstacle.filter;
    Miss& miss = by_nearness[{-found->obstacle.passed, found->reason}];
    miss.constraint = filter.name;
    miss.remedy = filter.remedy;
    miss.reason = found->reason;
    if (miss.nodes.size() < nodes_named) miss.nodes.push_back(host.node.name);
    ++miss.node_count;
  }
  Explanation explanation{.placement = place(view, demand)};
  for (auto& [_, miss] : by_nearness) explanation.misses.push_back(std::move(miss));
  return explanation;
}

std::string to_text(const Miss& miss) {
  const auto unnamed = miss.node_count - std::ssize(miss.nodes);
  return text("{}{}{} {}", miss.node_count > 1 ? "each of " : "", joined(miss.nodes, ", "),
              unnamed > 0 ? text(" and {} more", unnamed) : "", miss.reason);
}

std::string summary(const Explanation& explanation) {
  if (explanation.placement) return text("it fits on {}", explanation.placement->member.node);
  if (explanation.misses.empty()) return "waiting for the pool's first node";
  const Miss& nearest = explanation.misses.front();
  if (nearest.remedy != Remedy::none) return text("waiting: {}", nearest);
  const auto shown = std::min(explanation.misses.size(), misses_summarised);
  return "no node can run it: " + joined(std::span(explanation.misses).first(shown), "; ");
}

}  // namespace gpuyard::sched
