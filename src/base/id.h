// Serial numbers that cannot be mistaken for one another. None is ever used twice in a pool.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace gpuyard {

template <class Of>
struct Id {
  std::int64_t number = 0;

  auto operator<=>(const Id&) const = default;
  friend std::string to_text(Id id) { return std::to_string(id.number); }
};

}  // namespace gpuyard
