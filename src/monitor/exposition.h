// Samples in Prometheus's text format, 0.0.4.
//
// The format wants each metric's samples together, while a walk finds each card's together. So they
// are gathered first, at 16 bytes each, and the text is made piece by piece as it is sent.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuyard::monitor {

// A constant.
struct Metric {
  std::string_view name;  // without "gpuyard_"
  std::string_view help;
  std::string_view type = "gauge";
};

class Exposition {
 public:
  enum class Labels : std::uint32_t { none };
  enum class Part : std::uint8_t { whole, bucket, sum, count };
  using Pairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // The values may hold anything.
  Labels labels(Pairs pairs, Labels before = Labels::none);
  void add(const Metric& metric, Labels labels, double value, Part part = Part::whole);

  // Whole lines, about 64K of them. Empty once all have been taken.
  std::string take_text();

 private:
  struct Sample {
    double value;
    Labels labels;
    Part part;
  };

  struct Family {
    const Metric* metric = nullptr;
    std::vector<Sample> samples;
  };

  std::vector<std::string> labels_ = {""};
  std::map<std::string_view, Family> families_;
  std::size_t taken_ = 0;  // of the first family
};

}  // namespace gpuyard::monitor
