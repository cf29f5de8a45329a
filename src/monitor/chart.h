// A stretch of history, as users and their programs see it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codec/type.h"

namespace gpuyard::monitor {

struct Series {
  std::string measure;
  std::string label;
  std::vector<std::optional<double>> values;
};

struct Chart {
  std::int64_t from = 0;  // Unix seconds
  std::int64_t step = 0;
  std::vector<Series> series;  // all of one length
};

}  // namespace gpuyard::monitor

namespace gpuyard::codec {

const Type& describe(Tag<monitor::Series>);
const Type& describe(Tag<monitor::Chart>);

}  // namespace gpuyard::codec
