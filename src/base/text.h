// Operations on UTF-8 text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"

namespace gpuyard {

std::string_view trimmed(std::string_view input);
std::vector<std::string_view> split(std::string_view input, char separator);
bool all_digits(std::string_view input);  // false for empty text

template <class Range>
std::string joined(const Range& parts, std::string_view separator) {
  std::string out;
  std::string_view before;
  for (const auto& part : parts) {
    out.append(before).append(formattable(part));
    before = separator;
  }
  return out;
}

// "1 card", "2 cards".
std::string counted(long count, std::string_view noun);

bool is_utf8(std::string_view input);

// Full-width and other compatibility characters become their plain forms (NFKC).
std::string narrowed(std::string_view input);
// Narrowed, and without letter case.
std::string folded(std::string_view input);

// Safe to show on one line of a terminal: control characters, changes of writing direction and
// bytes that are not UTF-8 are spelled out, as in \x1b.
std::string printable(std::string_view input);
// The same for text of several lines.
std::string printable_lines(std::string_view input);

// Printable, in double quotes, and cut short if long: for naming input in a message. It is an
// object so that argument-dependent lookup never finds std::quoted instead.
inline constexpr struct Quoted {
  std::string operator()(std::string_view input) const;
} quoted;

// Columns that printable text takes on a terminal.
std::size_t display_width(std::string_view input);

// The candidate that `input` is most likely a slip for, or nothing.
std::string nearest(std::string_view input, const std::vector<std::string>& candidates);
// `; did you mean "X"?`, or nothing.
std::string did_you_mean(std::string_view input, const std::vector<std::string>& candidates);

}  // namespace gpuyard
