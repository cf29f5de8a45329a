// A request, spread over nodes. In the pool each node of a job gets the same, so all get what the
// fullest needs, where Slurm would give each only its own part.
#pragma once

#include "slurm/request.h"

namespace gpuyard::slurm {

struct NodeRange {
  int fewest = 1;
  int most = 1;
};

// With only a number of tasks or cards, any number of nodes will do that leaves none without one.
Result<NodeRange> nodes_for(const Request& request);

struct Layout {
  std::vector<int> tasks;    // on each node, as evenly as can be
  bool tasks_named = false;  // else there is one for each node, and Slurm gives no SLURM_NTASKS
  Cards gpus;                // these three are for each node
  int cpus = 1;
  std::optional<Bytes> memory;  // none if it is left to the pool; 0 for all
};

Result<Layout> lay_out(const Request& request, int nodes);

}  // namespace gpuyard::slurm
