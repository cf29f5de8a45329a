// What a placement spoils for later jobs: a large set of free cards that it breaks up, and free
// cards that it leaves without their share of the processors and the RAM.
#include <algorithm>

#include "sched/score/score.h"

namespace gpuyard::sched::term {
namespace {

// From 0 towards 1, and a half at `middle`.
double saturating(std::int64_t count, std::int64_t middle) {
  return static_cast<double>(count) / static_cast<double>(count + middle);
}

// How many of the free cards would still get their share of what is free.
std::int64_t fed(const Inventory& node, int cards, Cpus cpus, Bytes memory) {
  const std::int64_t all = std::ssize(node.devices);
  return std::min({std::int64_t{cards}, cpus.count * all / node.cpus.count,
                   in_mib(memory) * all / std::max<std::int64_t>(in_mib(node.memory), 1)});
}

}  // namespace

double fragmentation(const Candidate& c) {
  const Host& host = c.host;
  const int left_in_group = c.group == nullptr ? 0 : c.group->free - c.demand.cards;
  const std::int64_t before =
      fed(c.inventory(), host.free_cards(), host.free_cpus(), host.free_memory());
  const std::int64_t after = fed(c.inventory(), host.free_cards() - c.demand.cards,
                                 host.free_cpus() - c.cpus, host.free_memory() - c.memory);
  const std::int64_t stranded = std::max<std::int64_t>(before - c.demand.cards - after, 0);
  return (saturating(left_in_group, 8) + saturating(stranded, 1)) / 2;
}

}  // namespace gpuyard::sched::term
