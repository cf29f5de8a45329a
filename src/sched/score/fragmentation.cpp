// What a placement spoils for later jobs: a large set of free cards that it breaks up, and free
// cards that it leaves without their share of the processors and the RAM.
#include <algorithm>

#include "sched/score/score.h"

namespace gpuyard::sched::term {
namespace {

double ratio(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

double fragmentation(const Candidate& c) {
  const std::int64_t all = std::ssize(c.inventory().devices);
  const int left_in_group = c.group == nullptr ? 0 : c.group->free - c.demand.cards;
  const double broken = ratio(left_in_group, left_in_group + 8);

  const double cards_left = ratio(c.host.free_cards() - c.demand.cards, all);
  const double fed =
      std::min(ratio((c.host.free_cpus() - c.cpus).count, c.inventory().cpus.count),
               ratio((c.host.free_memory() - c.memory).count, c.inventory().memory.count));
  const double stranded = std::max(cards_left - fed, 0.0);
  return (broken + stranded) / 2;
}

}  // namespace gpuyard::sched::term
