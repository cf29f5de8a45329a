#include "sched/filter/filter.h"

#include <array>

namespace gpuyard::sched {

std::optional<Obstacle> first_obstacle(const Candidate& candidate) {
  using namespace filter;
  static constexpr std::array in_order = {
      &model,      &runtime,      &form,       &card_memory, &card_count,
      &cpus,       &memory,       &cluster,    &account,     &online,
      &in_service, &not_draining, &free_cards, &free_cpus,   &free_memory,
  };
  for (int passed = 0; passed < std::ssize(in_order); ++passed) {
    if (!in_order[passed]->passes(candidate)) return Obstacle{in_order[passed], passed};
  }
  return std::nullopt;
}

}  // namespace gpuyard::sched
