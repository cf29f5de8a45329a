// The words for an enumeration's values. Declare, beside the enumeration,
//   constexpr auto names_of(Colour) { return names("red", "green"); }
#pragma once

#include <array>
#include <string_view>
#include <type_traits>

namespace gpuyard {

template <class... Words>
constexpr auto names(Words... words) {
  return std::array<std::string_view, sizeof...(Words)>{words...};
}

template <class E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { names_of(value); };

template <NamedEnum E>
constexpr std::string_view to_text(E value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

}  // namespace gpuyard
