// Why a demand goes where it does, or nowhere, as data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sched/filter/filter.h"
#include "sched/placement.h"

namespace gpuyard::sched {

// Nodes that fail for the same reason.
struct Miss {
  std::string constraint;
  Remedy remedy = Remedy::none;
  std::string reason;
  std::vector<std::string> nodes;  // the first few
  int node_count = 0;
};

struct Explanation {
  std::optional<Placement> placement;  // where it would go now
  std::vector<Miss> misses;            // nearest first
};

Explanation explain(const View& view, const Demand& demand);

std::string to_text(const Miss& miss);
// One line, with the nearest misses.
std::string summary(const Explanation& explanation);

}  // namespace gpuyard::sched
