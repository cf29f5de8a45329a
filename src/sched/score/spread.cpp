// A service's replicas keep apart, so that no one failure takes them all.
#include <algorithm>

#include "sched/score/score.h"

namespace gpuyard::sched::term {

double other_node(const Spot& spot) {
  const Candidate& c = spot.candidate;
  return 1.0 / (1 + c.view.yard.replicas_on(*c.demand.service, c.host.node.id));
}

// Most callers may not use a stranger's machine, so the first replica prefers any other.
double other_cluster(const Site& site) {
  const Candidate& c = site.candidate;
  const auto siblings = c.view.yard.replicas.find(*c.demand.service);
  if (siblings == c.view.yard.replicas.end()) return untrusted(c.cluster().supply) ? 0 : 1;
  const auto here = std::ranges::count_if(siblings->second, [&](const auto& sibling) {
    return sibling.second.cluster == c.host.node.cluster;
  });
  return 1.0 / static_cast<double>(1 + here);
}

}  // namespace gpuyard::sched::term
