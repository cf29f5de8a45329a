#include "monitor/points.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace gpuyard::monitor {
namespace {

constexpr std::array<Measure, 5> of_the_pool = {
    {{"cards", 100}, {"used", 100}, {"free", 100}, {"queued", 100}, {"running", 100}}};
constexpr std::array<Measure, 4> of_a_team = {
    {{"quota", 100}, {"used", 100}, {"lent", 100}, {"borrowed", 100}}};
constexpr std::array<Measure, 4> of_a_card = {
    {{"load_percent"}, {"memory_mib"}, {"temperature_c"}, {"power_w"}}};
constexpr std::array<Measure, 7> of_a_service = {{{"requests_per_second", 1e4},
                                                  {"failures_per_second", 1e4},
                                                  {"in_flight", 100},
                                                  {"first_token_p50_s", 1e4},
                                                  {"first_token_p95_s", 1e4},
                                                  {"whole_p50_s", 1e4},
                                                  {"whole_p95_s", 1e4}}};

// A packed row is its number of steps, and then each measure's values in turn, as these tokens. A
// run's token is followed by its length. The rest are changes, as 0, -1, 1, -2 and so on.
constexpr std::uint64_t missing_run = 0;
constexpr std::uint64_t equal_run = 1;
constexpr std::uint64_t first_change = 2;

constexpr std::uint64_t most_steps = 1000;
constexpr double largest = 1e15;   // a node may report anything
constexpr int longest_number = 8;  // bytes, which is enough for any change up to twice that

void put(std::string& out, std::uint64_t number) {
  for (; number >= 128; number >>= 7) out += static_cast<char>(number | 128);
  out += static_cast<char>(number);
}

std::optional<std::uint64_t> take(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int place = 0; place < longest_number && !bytes.empty(); ++place) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= (byte & 127) << (7 * place);
    if (byte < 128) return number;
  }
  return std::nullopt;
}

void pack_column(const std::vector<std::optional<std::int64_t>>& column, std::string& out) {
  std::int64_t last = 0;
  for (std::size_t at = 0; at < column.size();) {
    std::size_t run = 1;
    while (at + run < column.size() && column[at + run] == column[at]) ++run;
    if (!column[at] || (*column[at] == last && run > 1)) {
      put(out, column[at] ? equal_run : missing_run);
      put(out, run);
      at += run;
      continue;
    }
    const std::int64_t change = *column[at] - last;
    put(out, first_change + (change < 0 ? -2 * change - 1 : 2 * change));
    last = *column[at++];
  }
}

}  // namespace

std::span<const Measure> measures_of(Of kind) {
  switch (kind) {
    case Of::pool: return of_the_pool;
    case Of::team: return of_a_team;
    case Of::service: return of_a_service;
    default: return of_a_card;
  }
}

void Points::overlay(const Points& other) {
  const std::size_t offset = (other.from - from) / step * width;
  values.resize(std::max(values.size(), offset + other.values.size()), missing);
  for (std::size_t at = 0; at < other.values.size(); ++at) {
    if (!std::isnan(other.values[at])) values[offset + at] = other.values[at];
  }
}

Points Points::between(std::int64_t begin, std::int64_t end) const {
  begin = std::clamp(begin, from, until());
  end = std::clamp(end, begin, until());
  const auto place = [&](std::int64_t second) {
    return values.begin() + (second - from) / step * static_cast<std::int64_t>(width);
  };
  return {begin, step, width, {place(begin), place(end)}};
}

Means::Means(std::int64_t from, std::int64_t step, std::size_t steps, std::size_t width)
    : from_(from), step_(step), width_(width), sums_(steps * width) {}

void Means::add(const Points& points) {
  const auto seconds = static_cast<double>(points.step);
  std::int64_t second = points.from;
  for (std::size_t at = 0; at < points.values.size(); at += width_, second += points.step) {
    if (second < from_) continue;
    const std::size_t place = (second - from_) / step_ * width_;
    if (place >= sums_.size()) return;
    for (std::size_t measure = 0; measure < width_; ++measure) {
      const float value = points.values[at + measure];
      if (std::isnan(value)) continue;
      sums_[place + measure].total += value * seconds;
      sums_[place + measure].seconds += seconds;
    }
  }
}

Points Means::points() const {
  Points means{from_, step_, width_};
  means.values.reserve(sums_.size());
  for (const Sum& sum : sums_)
    means.values.push_back(sum.seconds > 0 ? static_cast<float>(sum.total / sum.seconds) : missing);
  return means;
}

Points thinned(const Points& points, std::int64_t step) {
  const std::int64_t from = floor_to(points.from, step);
  Means means(from, step, (points.until() - from + step - 1) / step, points.width);
  means.add(points);
  return means.points();
}

std::string packed(const Points& points, Of kind) {
  std::string out;
  put(out, points.steps());
  std::vector<std::optional<std::int64_t>> column(points.steps());
  for (std::size_t measure = 0; measure < points.width; ++measure) {
    const double scale = measures_of(kind)[measure].scale;
    for (std::size_t at = 0; at < column.size(); ++at) {
      const double value = points.values[at * points.width + measure] * scale;
      column[at] = std::abs(value) < largest ? std::optional(std::llrint(value)) : std::nullopt;
    }
    pack_column(column, out);
  }
  return out;
}

std::optional<std::vector<float>> unpacked(std::string_view bytes, Of kind) {
  const auto measures = measures_of(kind);
  const auto steps = take(bytes);
  if (!steps || *steps > most_steps) return std::nullopt;
  std::vector<float> values(*steps * measures.size(), missing);
  for (std::size_t measure = 0; measure < measures.size(); ++measure) {
    double last = 0;
    for (std::size_t at = 0; at < *steps;) {
      const auto token = take(bytes);
      if (!token) return std::nullopt;
      const std::uint64_t run = *token < first_change ? take(bytes).value_or(0) : 1;
      if (run == 0 || run > *steps - at) return std::nullopt;
      if (*token >= first_change) {
        const std::uint64_t size = (*token - first_change + 1) / 2;
        last += static_cast<double>(size) * (*token % 2 == 0 ? 1 : -1);
      }
      const float value =
          *token == missing_run ? missing : static_cast<float>(last / measures[measure].scale);
      for (const std::size_t end = at + run; at < end; ++at)
        values[at * measures.size() + measure] = value;
    }
  }
  return bytes.empty() ? std::optional(std::move(values)) : std::nullopt;
}

}  // namespace gpuyard::monitor
