// Pauses between retries that double up to a bound, with jitter so that nodes do not move as one.
#pragma once

#include <algorithm>
#include <random>

#include "base/units.h"

namespace gpuyard::agent {

class Backoff {
 public:
  Duration next() {
    thread_local std::minstd_rand random(std::random_device{}());
    const Duration pause = std::exchange(pause_, std::min(pause_ * 2, longest));
    return Duration(std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
  }
  void reset() { pause_ = shortest; }

 private:
  static constexpr Duration shortest = 50ms;
  static constexpr Duration longest = 3s;

  Duration pause_ = shortest;
};

}  // namespace gpuyard::agent
