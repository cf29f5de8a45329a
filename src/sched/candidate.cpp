#include "sched/candidate.h"

#include <algorithm>

namespace gpuyard::sched {

Candidate candidate_on(const View& view, const Demand& demand, const Host& host,
                       const CardGroup* group) {
  const Inventory& inventory = host.node.inventory;
  Cpus cpus = std::min(whole_cpus(1), inventory.cpus);
  Bytes memory = std::min(gib(2), inventory.memory);
  if (group != nullptr) {
    const std::int64_t all = std::ssize(inventory.devices);
    const Cpus share{inventory.cpus.count * demand.cards / all};
    cpus = share < whole_cpus(1) ? std::max(share, Cpus{1}) : whole_cpus(share.count / 1000);
    memory = mib(in_mib(inventory.memory) * demand.cards / all);
  }
  return {view, demand, host, group, demand.cpus.value_or(cpus), demand.memory.value_or(memory)};
}

}  // namespace gpuyard::sched
