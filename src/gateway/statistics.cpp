#include "gateway/statistics.h"

#include <algorithm>
#include <cmath>

namespace gpuyard::gateway {
namespace {

constexpr Seconds first_step = 100us;
constexpr double steps_a_doubling = 8;
constexpr std::size_t seconds_of_latency = 15;
constexpr std::ptrdiff_t seconds_of_load = 5;
constexpr std::int64_t enough_requests = 5;

std::optional<Percentiles> percentiles_of(const Histogram& times) {
  if (times.count() == 0) return std::nullopt;
  const auto at = [&](double share) {
    return std::round(times.percentile(share).count() * 1e4) / 1e4;
  };
  return Percentiles{at(0.5), at(0.95), at(0.99)};
}

}  // namespace

void Histogram::add(Seconds time) {
  const double step = std::round(std::log2(std::max(time / first_step, 1.0)) * steps_a_doubling);
  ++steps_[std::min(static_cast<std::size_t>(step), steps_.size() - 1)];
  ++count_;
}

void Histogram::add(const Histogram& other) {
  std::ranges::transform(steps_, other.steps_, steps_.begin(), std::plus());
  count_ += other.count_;
}

Histogram Histogram::since(const Histogram& earlier) const {
  Histogram added;
  std::ranges::transform(steps_, earlier.steps_, added.steps_.begin(), std::minus());
  added.count_ = count_ - earlier.count_;
  return added;
}

Seconds Histogram::percentile(double share) const {
  auto left = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(count_)));
  std::size_t step = 0;
  while (step + 1 < steps_.size() && (left -= steps_[step]) > 0) ++step;
  return first_step * std::exp2(static_cast<double>(step) / steps_a_doubling);
}

void Timings::add(Seconds time) {
  ++buckets[std::ranges::lower_bound(bounds_s, time.count()) - bounds_s.begin()];
  sum_s += time.count();
  fine.add(time);
}

Statistics::Minute& Statistics::at(Instant now) {
  if (minutes_.empty() || now - minutes_.back().began >= 1min) {
    minutes_.push_back({now});
    while (now - minutes_.front().began >= 1h) minutes_.pop_front();
  }
  return minutes_.back();
}

void Statistics::note_first_token(Seconds after, Instant now) {
  at(now).first_token.add(after);
  this_second_.add(after);
  totals_.first_token.add(after);
}

void Statistics::note_answer(Seconds after, Instant now) {
  Minute& minute = at(now);
  ++minute.answered;
  minute.whole.add(after);
  ++totals_.answered;
  totals_.whole.add(after);
}

void Statistics::note_failure(Instant now) {
  ++at(now).failed;
  ++totals_.failed;
}

Traffic Statistics::close_second(int load, const Histogram& waits) {
  seconds_.push_back({std::exchange(peak_, load), std::exchange(this_second_, {})});
  if (seconds_.size() > seconds_of_latency) seconds_.pop_front();
  std::int64_t sum = 0;
  Histogram times = waits;
  for (auto second = seconds_.begin(); second != seconds_.end(); ++second) {
    if (seconds_.end() - second <= seconds_of_load) sum += second->peak;
    times.add(second->first_token);
  }
  Traffic traffic{static_cast<int>((sum + seconds_of_load - 1) / seconds_of_load)};
  if (times.count() < enough_requests) return traffic;
  traffic.p95 = std::chrono::ceil<Duration>(times.percentile(0.95));
  traffic.p99 = std::chrono::ceil<Duration>(times.percentile(0.99));
  return traffic;
}

Figures Statistics::figures(Instant now) const {
  Figures figures;
  Histogram first_token;
  Histogram whole;
  for (const Minute& minute : minutes_) {
    if (now - minute.began >= 1h) continue;
    figures.answered += minute.answered;
    figures.failed += minute.failed;
    figures.retried += minute.retried;
    figures.resumed += minute.resumed;
    first_token.add(minute.first_token);
    whole.add(minute.whole);
  }
  figures.first_token = percentiles_of(first_token);
  figures.whole = percentiles_of(whole);
  return figures;
}

}  // namespace gpuyard::gateway
