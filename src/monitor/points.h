// Readings at even steps of time, and how they are packed and thinned.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuyard::monitor {

inline constexpr float missing = std::numeric_limits<float>::quiet_NaN();

struct Measure {
  std::string_view name;
  double scale = 1;  // it is kept to one part in this
};

// Stored, so neither the kinds nor their measures may change without a new format.
enum class Of : std::uint8_t { pool, team, node, job, service };
std::span<const Measure> measures_of(Of kind);

// One value of each measure at each step.
struct Points {
  std::int64_t from = 0;  // Unix seconds
  std::int64_t step = 0;
  std::size_t width = 0;      // how many measures
  std::vector<float> values;  // step by step

  std::size_t steps() const { return values.size() / width; }
  std::int64_t until() const { return from + step * static_cast<std::int64_t>(steps()); }
  // Takes the other's values where it has any. It has the same step, and begins no earlier.
  void overlay(const Points& other);
  Points between(std::int64_t begin, std::int64_t end) const;  // both are multiples of the step
};

// Takes points of any step, and gives their means at a longer one.
class Means {
 public:
  Means(std::int64_t from, std::int64_t step, std::size_t steps, std::size_t width);

  void add(const Points& points);  // those outside are passed over
  Points points() const;

 private:
  struct Sum {
    double total = 0;
    double seconds = 0;
  };

  std::int64_t from_;
  std::int64_t step_;
  std::size_t width_;
  std::vector<Sum> sums_;
};

constexpr std::int64_t floor_to(std::int64_t second, std::int64_t step) {
  return second - second % step;
}

Points thinned(const Points& points, std::int64_t step);

// About a byte for each value that differs a little from the last, and two for any run of equal or
// missing ones.
std::string packed(const Points& points, Of kind);
// Nothing if the bytes are not of that kind.
std::optional<std::vector<float>> unpacked(std::string_view bytes, Of kind);

}  // namespace gpuyard::monitor
