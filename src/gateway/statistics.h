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
  Histogram since(const Histogram& earlier) const;  // what has been added to it
  std::int64_t count() const { return count_; }
  Seconds percentile(double share) const;  // it must not be empty

 private:
  std::array<std::uint32_t, 193> steps_{};
  std::int64_t count_ = 0;
};

// All the times of one kind that there have been.
struct Timings {
  static constexpr std::array bounds_s = {0.01, 0.025, 0.05, 0.1,  0.25, 0.5,   1.0,
                                          2.5,  5.0,   10.0, 30.0, 60.0, 120.0, 300.0};

  void add(Seconds time);

  std::array<std::int64_t, bounds_s.size() + 1> buckets{};  // each counts up to its bound
  double sum_s = 0;
  Histogram fine;  // its steps wrap round in the end, so only `since` is to be trusted
};

// Of a service, since this server first heard of it.
struct Totals {
  Instant began = Instant::clock::now();
  int in_flight = 0;  // these two are of this moment
  int waiting = 0;
  std::int64_t answered = 0;
  std::int64_t failed = 0;
  Timings first_token;
  Timings whole;
};

// Waits for the gateway's thread. Unlike `figures`, it is cheap enough to be asked all the time.
ByName<Totals> totals_of(Gateway& gateway);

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
  void note_answer(Seconds after, Instant now);
  void note_failure(Instant now);
  void note_load(int requests) { peak_ = std::max(peak_, requests); }
  // Once a second. `waits` are the ages of the requests that have no replica yet.
  Traffic close_second(int load, const Histogram& waits);

  Figures figures(Instant now) const;
  const Totals& totals() const { return totals_; }

 private:
  struct Second {
    int peak = 0;
    Histogram first_token;
  };

  std::deque<Minute> minutes_;
  std::deque<Second> seconds_;
  int peak_ = 0;
  Histogram this_second_;
  Totals totals_;
};

}  // namespace gpuyard::gateway
