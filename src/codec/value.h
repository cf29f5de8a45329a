// A parsed YAML or JSON document, before any meaning is given to it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace gpuyard::codec {

inline constexpr int max_depth = 32;
inline constexpr std::size_t max_values = 1'000'000;  // in one file or message, aliases expanded

// A scalar stays text until its field gives it a type, so `no` can be a name and 12.10 is not 12.1.
struct Value {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  int line = 0;
  std::string key;  // if it is a member of a map
  std::string scalar;
  std::vector<Value> items;  // of a list or a map, in the order written

  static Value of(std::string scalar) {
    return {.kind = Kind::scalar, .scalar = std::move(scalar)};
  }

  const Value* find(std::string_view name) const;
  // Makes this a map, and gives its member of that name, added if need be.
  Value& member(std::string_view name);
  void set(std::string_view name, Value item);
  // Makes this a list.
  void append(Value item);
};

}  // namespace gpuyard::codec
