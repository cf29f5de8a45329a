// Nodes that only observe: the scheduler knows nothing of them, but people see their cards.
#pragma once

#include <string>

#include "control/state.h"
#include "sched/explain.h"

namespace gpuyard::control {

// Fault::conflict for such a node.
Status require_full_node(const Node& node);

// The explanation's summary. Where no node could run the job, it names those that only observe.
std::string summary_among(const State& state, const sched::Explanation& explanation);

}  // namespace gpuyard::control
