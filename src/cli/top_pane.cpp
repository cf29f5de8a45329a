#include "cli/top_pane.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace gpuyard::cli::top {
namespace {

constexpr std::size_t gutter = 2;
constexpr std::size_t least_of_the_last = 18;
constexpr std::size_t share_of_a_name = 4;  // no column but the last is wider than this part
constexpr std::size_t least_of_a_name = 18;

// In the order of Tone.
constexpr std::array<std::string_view, 7> codes = {"", "2", "32", "33", "1;31", "1", "7"};

// Never in the middle of a character, however wide.
std::string cut_to(std::string words, std::size_t width) {
  if (display_width(words) <= width) return words;
  if (width == 0) return {};
  std::size_t end = 0;
  for (std::size_t used = 0;;) {
    std::size_t next = end + 1;
    while (next < words.size() && (words[next] & 0xc0) == 0x80) ++next;
    used += display_width(std::string_view(words).substr(end, next - end));
    if (used >= width) break;
    end = next;
  }
  return words.substr(0, end) + "~";
}

}  // namespace

Line& Line::add(std::string_view words, Tone tone) {
  const std::string shown = cut_to(printable(words), left_);
  if (shown.empty()) return *this;
  left_ -= display_width(shown);
  out_.append(std::exchange(gap_, 0), ' ');
  out_ += coloured_ && tone != Tone::plain
              ? text("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(tone)), shown)
              : shown;
  return *this;
}

Line& Line::add(std::string_view words, Tone tone, std::size_t width, bool to_the_right) {
  const std::string shown = cut_to(printable(words), width);
  const auto pad = [&] {
    const std::size_t spaces = std::min(width - display_width(shown), left_);
    gap_ += spaces;
    left_ -= spaces;
  };
  if (to_the_right) pad();
  add(shown, tone);
  if (!to_the_right) pad();
  return *this;
}

std::string Line::take() {
  return std::move(out_);
}

Pane::Pane(std::vector<Column> columns, std::vector<std::vector<Cell>> rows)
    : columns_(std::move(columns)), rows_(std::move(rows)) {
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    std::size_t widest = columns_[at].title.size();
    for (const auto& row : rows_)
      widest = std::max(widest, display_width(printable(row[at].words)));
    widths_.push_back(widest);
  }
  sort({});
}

void Pane::sort(Order order) {
  order_.resize(rows_.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (order.column == 0) {
    if (order.reversed) std::ranges::reverse(order_);
    return;
  }
  // Either way, those without a reading come last.
  std::ranges::stable_sort(order_, std::greater(), [&](std::size_t row) {
    const auto rank = rows_[row][order.column].rank;
    return rank && order.reversed ? std::optional(-*rank) : rank;
  });
}

// 0 for a column that is left out.
std::vector<std::size_t> Pane::widths_within(std::size_t width) const {
  std::vector<std::size_t> widths = widths_;
  for (std::size_t& one : widths)
    one = std::min(one, std::max(width / share_of_a_name, least_of_a_name));
  widths.back() = std::min(widths_.back(), least_of_the_last);
  while (true) {
    std::size_t needed = 0;
    std::size_t sparest = 0;
    for (std::size_t at = 0; at < widths.size(); ++at) {
      if (widths[at] == 0) continue;
      needed += widths[at] + (at > 0 ? gutter : 0);
      if (columns_[at].spare > columns_[sparest].spare) sparest = at;
    }
    if (needed <= width || sparest == 0) break;
    widths[sparest] = 0;
  }
  widths.back() = widths_.back();
  return widths;
}

std::vector<std::string> Pane::lines(std::size_t first, std::size_t count, std::size_t width,
                                     bool coloured) const {
  const std::vector<std::size_t> widths = widths_within(width);
  const auto line_of = [&](const std::vector<Cell>& cells) {
    Line line(width, coloured);
    for (std::size_t at = 0; at < cells.size(); ++at) {
      if (widths[at] == 0) continue;
      line.add(cells[at].words, cells[at].tone, widths[at], columns_[at].figures);
      line.add("", Tone::plain, gutter);
    }
    return line.take();
  };
  std::vector<Cell> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back({column.title, Tone::heading});
  std::vector<std::string> lines = {line_of(titles)};
  for (std::size_t at = first; at < rows_.size() && at - first < count; ++at)
    lines.push_back(line_of(rows_[order_[at]]));
  return lines;
}

}  // namespace gpuyard::cli::top
