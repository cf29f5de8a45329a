// Little waste: a job keeps off cards larger than it asked for, and one without cards off their
// nodes.
#include "sched/score/score.h"

namespace gpuyard::sched::term {

double fit(const Candidate& candidate) {
  if (candidate.group == nullptr) return candidate.inventory().devices.empty() ? 1.0 : 0.5;
  constexpr Bytes waste_that_halves = gib(24);
  const Bytes waste = candidate.card().nominal_memory - candidate.demand.card_memory;
  return static_cast<double>(waste_that_halves.count) /
         static_cast<double>((waste_that_halves + waste).count);
}

}  // namespace gpuyard::sched::term
