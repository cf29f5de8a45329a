#include "base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>

namespace gpuyard {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view input) {
  return reinterpret_cast<const utf8proc_uint8_t*>(input.data());
}

// Calls `visit(code point, its bytes)`. A byte that is not UTF-8 has the code point -1.
template <class Visit>
void for_each_character(std::string_view input, Visit visit) {
  while (!input.empty()) {
    utf8proc_int32_t point = -1;
    const auto size = std::max(utf8proc_iterate(bytes_of(input), std::ssize(input), &point), 1L);
    visit(point, input.substr(0, size));
    input.remove_prefix(size);
  }
}

bool is_plain_ascii(std::string_view input) {
  return std::ranges::all_of(input, [](char c) { return c >= ' ' && c <= '~'; });
}

std::string normalised(std::string_view input, int extra_options) {
  const int options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | extra_options;
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(bytes_of(input), std::ssize(input), &mapped,
                                 static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(input) : std::string(reinterpret_cast<char*>(mapped), size);
}

bool steers_a_terminal(int point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  return control || (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

// Insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// Folded, with the letter o taken for the digit that it is mistaken for.
std::string as_typed(std::string_view input) {
  std::string out = folded(input);
  std::ranges::replace(out, 'o', '0');
  return out;
}

}  // namespace

std::string_view trimmed(std::string_view input) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = input.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return input.substr(first, input.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view input, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = input.find(separator); end != std::string_view::npos;
       end = input.find(separator)) {
    parts.push_back(input.substr(0, end));
    input.remove_prefix(end + 1);
  }
  parts.push_back(input);
  return parts;
}

bool all_digits(std::string_view input) {
  return !input.empty() && std::ranges::all_of(input, [](char c) { return c >= '0' && c <= '9'; });
}

std::string counted(long count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_utf8(std::string_view input) {
  bool valid = true;
  for_each_character(input, [&](int point, std::string_view) { valid = valid && point >= 0; });
  return valid;
}

std::string narrowed(std::string_view input) {
  return is_plain_ascii(input) ? std::string(input) : normalised(input, 0);
}

std::string folded(std::string_view input) {
  if (!is_plain_ascii(input)) return normalised(input, UTF8PROC_CASEFOLD);
  std::string out(input);
  for (char& c : out) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return out;
}

std::string printable(std::string_view input) {
  if (is_plain_ascii(input)) return std::string(input);
  std::string out;
  for_each_character(input, [&](int point, std::string_view bytes) {
    if (point < 0x80 && steers_a_terminal(point)) {
      out += text("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else if (steers_a_terminal(point)) {
      out += text("\\u{:04x}", point);
    } else {
      out += bytes;
    }
  });
  return out;
}

std::string printable_lines(std::string_view input) {
  std::vector<std::string> lines;
  for (const auto line : split(input, '\n')) lines.push_back(printable(line));
  return joined(lines, "\n");
}

std::string Quoted::operator()(std::string_view input) const {
  std::size_t end = std::min<std::size_t>(input.size(), 120);
  while (end > 0 && end < input.size() && (input[end] & 0xc0) == 0x80) --end;
  return text("\"{}{}\"", printable(input.substr(0, end)), end < input.size() ? "..." : "");
}

std::size_t display_width(std::string_view input) {
  if (is_plain_ascii(input)) return input.size();
  std::size_t width = 0;
  for_each_character(input, [&](int point, std::string_view) {
    width += point < 0 ? 1 : utf8proc_charwidth(point);
  });
  return width;
}

std::string nearest(std::string_view input, const std::vector<std::string>& candidates) {
  if (input.empty() || input.size() > 128) return {};
  const std::string typed = as_typed(input);
  // In half edits, so that a missing prefix or suffix ranks between no slip and one slip.
  std::size_t best_cost = 2 * std::max<std::size_t>(1, typed.size() / 3) + 1;
  std::string best;
  for (const std::string& candidate : candidates) {
    const std::string right = as_typed(candidate);
    std::size_t cost = 2 * edit_distance(typed, right);
    if (typed.size() >= 3 && (right.ends_with(typed) || right.starts_with(typed))) {
      cost = std::min<std::size_t>(cost, 1);
    }
    if (cost < best_cost || (cost == best_cost && candidate.size() < best.size())) {
      best_cost = cost;
      best = candidate;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view input, const std::vector<std::string>& candidates) {
  const std::string best = nearest(input, candidates);
  return best.empty() ? "" : text("; did you mean {}?", quoted(best));
}

}  // namespace gpuyard
