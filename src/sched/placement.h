// The best place for one demand.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "sched/candidate.h"

namespace gpuyard::sched {

struct Placement {
  std::string cluster;
  Member member;
  std::map<std::string, double> terms;  // of its score
};

// Looks at the nodes `among`, or at all. Of equal places it takes the node that joined first.
std::optional<Placement> place(const View& view, const Demand& demand,
                               const std::set<NodeId>* among = nullptr);

// False if the pool has nodes, and none could hold the demand even when idle and in service.
bool could_ever_run(const View& view, const Demand& demand);

}  // namespace gpuyard::sched
