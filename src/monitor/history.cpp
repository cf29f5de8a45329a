#include "monitor/history.h"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "os/file.h"
#include "os/system.h"

namespace gpuyard::monitor {
namespace {

constexpr std::int64_t finest_step = tiers[0].step;
// While nothing can be written, the oldest points make way, and further tracks are not begun.
constexpr std::int64_t longest_unwritten = 600;
constexpr std::size_t most_tracks = 400'000;

// Each track has its turn this often, which is also what a crash may lose of it.
double seconds_a_lap(std::size_t tracks) {
  constexpr double tracks_a_second = 20;
  return std::clamp(static_cast<double>(tracks) / tracks_a_second, 30.0, 300.0);
}

std::int64_t size_of(const std::string& path) {
  struct stat facts = {};
  return stat(path.c_str(), &facts) == 0 ? facts.st_size : 0;
}

// "n/2" comes before "n/10".
bool comes_first(std::string_view label, std::string_view other) {
  const auto key = [](std::string_view whole) {
    return std::tuple(whole.substr(0, whole.rfind('/') + 1), whole.size(), whole);
  };
  return key(label) < key(other);
}

void add_series(Of kind, const std::string& label, const Points& points, Chart& chart) {
  for (std::size_t place = 0; place < points.width; ++place) {
    const Measure& measure = measures_of(kind)[place];
    Series series{std::string(measure.name), label};
    series.values.resize(points.steps());
    bool any = false;
    for (std::size_t at = 0; at < points.steps(); ++at) {
      const double value = points.values[at * points.width + place];
      if (!std::isfinite(value)) continue;
      series.values[at] = std::round(value * measure.scale) / measure.scale;
      any = true;
    }
    if (any) chart.series.push_back(std::move(series));
  }
}

}  // namespace

void History::add(Track track, std::span<const float> values, Time now) {
  if (std::ranges::all_of(values, [](float value) { return std::isnan(value); })) return;
  const std::int64_t second = floor_to(unix_seconds(now), finest_step);
  const std::scoped_lock lock(mutex_);
  if (unwritten_.size() >= most_tracks && !unwritten_.contains(track)) return;
  auto& [points, in_last] = unwritten_[std::move(track)];
  // The clock may have been set either way.
  if (points.values.empty() || second + finest_step < points.until() ||
      second >= points.until() + longest_unwritten) {
    points = {second, finest_step, values.size()};
  }
  if (second >= points.from + longest_unwritten)
    points = points.between(second + finest_step - longest_unwritten, second);
  if (second >= points.until()) {
    const std::size_t size = ((second - points.from) / finest_step + 1) * points.width;
    // Doubling would leave a third of a large pool's megabytes unused.
    if (size > points.values.capacity()) points.values.reserve(size + 3 * points.width);
    points.values.resize(size, missing);
    in_last = 0;
  }
  ++in_last;
  const auto last = std::span(points.values).last(points.width);
  for (std::size_t at = 0; at < last.size(); ++at) {
    if (std::isnan(values[at])) continue;
    last[at] = std::isnan(last[at])
                   ? values[at]
                   : last[at] + (values[at] - last[at]) / static_cast<float>(in_last);
  }
}

void History::write_some(Bytes limit, Time now) {
  std::unique_lock lock(mutex_);
  const std::chrono::duration<double> passed = now - wrote_at_.value_or(now);
  wrote_at_ = now;
  const auto tracks = static_cast<double>(unwritten_.size());
  const double laps = std::max(passed.count(), 0.0) / seconds_a_lap(unwritten_.size());
  owed_ = std::min(owed_ + tracks * laps, tracks);
  const auto count = static_cast<std::size_t>(owed_);
  owed_ -= static_cast<double>(count);
  lock.unlock();
  // The present step may still get readings.
  write(count, floor_to(unix_seconds(now), finest_step), limit, now);
}

void History::write_all(Bytes limit, Time now) {
  std::unique_lock lock(mutex_);
  const std::size_t count = unwritten_.size();
  next_ = {};
  lock.unlock();
  write(count, INT64_MAX, limit, now);
}

// Readers get in between the transactions.
void History::write(std::size_t count, std::int64_t before, Bytes limit, Time now) {
  while (count > 0) {
    const std::size_t some = std::min(count, HistoryFile::tracks_at_once);
    count -= some;
    const std::scoped_lock lock(mutex_);
    const Status written = write_next(some, before, limit, now);
    writing_ = written.has_value();
    note(written);
    if (written) continue;
    std::erase_if(unwritten_, [&](const auto& one) {
      return one.second.points.until() + longest_unwritten < unix_seconds(now);
    });
    return;
  }
}

Status History::write_next(std::size_t count, std::int64_t before, Bytes limit, Time now) {
  // What is left of the disk is for recording jobs.
  if (os::nearly_full(os::parent_of(path_)))
    return fail(Fault::no_space, "the server's disk is full");
  HistoryFile& file = *TRY(this->file());
  if (!TRY(file.make_room(limit, unix_seconds(now))))
    return fail(Fault::unavailable, "{} is being cut down to {}", path_, limit);

  std::vector<decltype(unwritten_)::iterator> turns;
  auto at = unwritten_.lower_bound(next_);
  while (turns.size() < std::min(count, unwritten_.size())) {
    if (at == unwritten_.end()) at = unwritten_.begin();
    turns.push_back(at++);
  }
  TRY(file.transact([&]() -> Status {
    for (const auto& turn : turns) {
      const Points ready = turn->second.points.between(0, before);
      if (!ready.values.empty()) TRY(file.write(turn->first, ready));
    }
    return {};
  }));
  next_ = at == unwritten_.end() ? Track{} : at->first;
  for (const auto& turn : turns) {
    Points& points = turn->second.points;
    points = points.between(before, INT64_MAX);
    if (points.values.empty()) unwritten_.erase(turn);
  }
  return {};
}

Result<HistoryFile*> History::file() {
  if (!file_) file_ = TRY(HistoryFile::open(path_));
  return file_.get();
}

void History::note(const Status& outcome) {
  if (outcome) {
    if (!std::exchange(trouble_, {}).empty()) os::log("history is being written again");
    return;
  }
  const Error& error = outcome.error();
  if (error.fault == Fault::invalid) {
    file_.reset();
    const std::string aside = path_ + ".damaged";
    if (std::rename(path_.c_str(), aside.c_str()) == 0) {
      (void)os::remove_tree(path_ + "-journal");
      return os::log("{}; it is kept as {}, and history begins anew", error, aside);
    }
  }
  if (std::exchange(trouble_, error.message) != error.message)
    os::log("only the last ten minutes are added to the history: {}", error);
}

Chart History::read(const Question& question, Time now) {
  const std::scoped_lock lock(mutex_);
  if (!file_ && os::exists(path_)) {
    if (const auto opened = file(); !opened) note(Failure(opened.error()));
  }
  // The coarsest tier that is fine enough, or else the finest that goes back so far.
  const std::int64_t wanted = (question.to - question.from + most_points - 1) / most_points;
  std::size_t tier = 0;
  while (tier + 1 < tiers.size() &&
         (tiers[tier + 1].step <= wanted || (file_ && file_->floor_of(tier) > question.from)))
    ++tier;
  const std::int64_t unit = tiers[tier].step;
  const std::int64_t step = std::max(floor_to(wanted + unit - 1, unit), unit);
  Chart chart{floor_to(question.from, step), step};
  const std::int64_t steps = (question.to - chart.from) / step + 1;
  const std::int64_t until = chart.from + steps * step;

  std::map<std::string, Means, decltype(&comes_first)> labels(comes_first);
  const auto take = [&](std::string_view label, const Points& points) {
    if (points.until() <= chart.from || points.from >= until) return;
    if (labels.size() >= question.most_labels && !labels.contains(std::string(label))) return;
    labels.try_emplace(std::string(label), chart.from, step, steps, points.width)
        .first->second.add(points);
  };
  for (const std::string& subject : question.subjects) {
    for (auto at = unwritten_.lower_bound({question.kind, subject});
         at != unwritten_.end() && at->first.kind == question.kind && at->first.subject == subject;
         ++at)
      take(at->first.label, at->second.points);
    if (!file_) continue;
    // However long a time is asked for, there are rows for only so much of it.
    const std::int64_t first = std::max({chart.from, file_->floor_of(tier) - tiers[tier].span,
                                         unix_seconds(now) - 2 * tiers.back().kept});
    const Status found = file_->read(tier, question.kind, subject, first,
                                     std::min(until - 1, unix_seconds(now)), take);
    if (!found) note(found);
  }
  for (const auto& [label, means] : labels) add_series(question.kind, label, means.points(), chart);
  return chart;
}

Bytes History::size_on_disk() const {
  return {size_of(path_) + size_of(path_ + "-journal")};
}

}  // namespace gpuyard::monitor
