// Text formatting, in fmt's syntax. Any type with a `to_text` function can be an argument.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/enum_names.h"

namespace gpuyard {

std::string format_erased(std::string_view pattern, fmt::format_args arguments);

template <class T>
decltype(auto) formattable(const T& value) {
  if constexpr (requires { to_text(value); }) {
    return std::string(to_text(value));
  } else {
    return value;
  }
}

template <class... Args>
std::string text(std::string_view pattern, const Args&... arguments) {
  return [&](const auto&... plain) {
    return format_erased(pattern, fmt::make_format_args(plain...));
  }(formattable(arguments)...);
}

}  // namespace gpuyard
