// How a service's requests have fared: over the last hour for people, and the last seconds for
// scaling.
#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <optional>

#include "gateway/gateway.h"

namespace gpuyard::gateway {

using Instant = std::chrono::steady_clock::time_point;
using Seconds = std::chrono::duration<double>;

// Its steps are 9% apart, from a tenth of a millisecond to half an hour.
class Histogram {
 public:
  void add(Seconds time);
  void add(const Histogram& other);
  std::int64_t count() const { return count_; }
  Seconds percentile(double share) const;  // it must not be empty

 private:
  std::array<std::uint32_t, 193> steps_{};
  std::int64_t count_ = 0;
};

class Statistics {
 public:
  struct Minute {
    Instant began;
    std::int64_t answered = 0;
    std::int64_t failed = 0;
    std::int64_t retried = 0;
    std::int64_t resumed = 0;
    Histogram first_token;
    Histogram whole;
  };

  Minute& at(Instant now);
  void note_first_token(Seconds after, Instant now);
  void note_load(int requests) { peak_ = std::max(peak_, requests); }
  // Once a second. `waits` are the ages of the requests that have no replica yet.
  Traffic close_second(int load, const Histogram& waits);

  Figures figures(Instant now) const;

 private:
  struct Second {
    int peak = 0;
    Histogram first_token;
  };

  std::deque<Minute> minutes_;
  std::deque<Second> seconds_;
  int peak_ = 0;
  Histogram this_second_;
};

}  // namespace gpuyard::gateway
