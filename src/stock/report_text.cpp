#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/table.h"
#include "base/text.h"
#include "stock/words.h"

namespace gpuyard::stock {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t most_bars = 62;  // two months of days
constexpr int bar_width = 40;
constexpr std::size_t marks_a_line = 24;

// At blanks, and after Chinese commas and full stops.
std::string wrapped(const std::string& note, std::size_t width = line_width) {
  const std::string words = printable(note);
  std::string out;
  std::string line;
  std::size_t start = 0;
  for (std::size_t end = 1; end <= words.size(); ++end) {
    const std::string_view piece = std::string_view(words).substr(start, end - start);
    if (end < words.size() && !piece.ends_with(' ') && !piece.ends_with("，") &&
        !piece.ends_with("。") && !piece.ends_with("；"))
      continue;
    if (!line.empty() && display_width(line) + display_width(trimmed(piece)) > width)
      out += text("{}\n", trimmed(std::exchange(line, {})));
    line += piece;
    start = end;
  }
  return out + line + "\n";
}

// Long titles take several lines, and all end on the last.
std::vector<std::vector<std::string>> heading_of(const Grid& grid) {
  constexpr std::size_t title_width = 12;
  std::vector<std::vector<std::string>> upwards;
  for (std::size_t place = 0; place < grid.columns.size(); ++place) {
    const std::string title = wrapped(grid.columns[place].title, title_width);
    const auto lines = split(trimmed(title), '\n');
    if (upwards.size() < lines.size())
      upwards.resize(lines.size(), std::vector<std::string>(grid.columns.size()));
    for (std::size_t i = 0; i < lines.size(); ++i) upwards[i][place] = lines[lines.size() - 1 - i];
  }
  return {upwards.rbegin(), upwards.rend()};
}

std::string table_text(const Grid& grid, std::size_t most_rows, const Speaker& say) {
  std::vector<std::vector<std::string>> rows = heading_of(grid);
  for (const auto& cells : std::span(grid.rows).first(std::min(most_rows, grid.rows.size()))) {
    auto& row = rows.emplace_back();
    for (const Cell& cell : cells) row.push_back(cell.value_or("-"));
    row.resize(grid.columns.size());
  }
  for (std::size_t place = 0; place < grid.columns.size(); ++place) {
    if (!grid.columns[place].numeric) continue;
    std::size_t width = 0;
    for (const auto& row : rows) width = std::max(width, display_width(row[place]));
    for (auto& row : rows) {
      if (!row[place].empty()) row[place].insert(0, width - display_width(row[place]), ' ');
    }
  }
  Table table;
  for (auto& row : rows) table.add(std::move(row));
  if (grid.rows.size() <= most_rows) return table.render();
  return table.render() + say("... and {} more; --csv has them all.\n",
                              "……另有 {} 行，完整内容见 --csv。\n", grid.rows.size() - most_rows);
}

// The series are shown as their sum.
std::string chart_text(const Chart& chart, const Speaker& say) {
  constexpr std::array marks = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double highest = chart.highest_total();
  const auto steps = [&](double value, int most) {
    return value > 0 ? std::clamp(static_cast<int>(std::ceil(value / highest * most)), 1, most) : 0;
  };
  const bool dense = chart.labels.size() > most_bars;
  Table table;
  for (std::size_t first = 0; first < chart.labels.size(); first += dense ? marks_a_line : 1) {
    std::string drawn;
    if (!dense) {
      const double total = chart.total_at(first).value_or(0);
      for (int step = steps(total, bar_width); step > 0; --step) drawn += marks.back();
      table.add({chart.labels[first], text("{} {}", rough_number(total), chart.unit), drawn});
      continue;
    }
    for (auto at = first; at < std::min(first + marks_a_line, chart.labels.size()); ++at) {
      const auto total = chart.total_at(at);
      drawn += total ? marks.at(steps(*total, marks.size() - 1)) : ".";
    }
    table.add({chart.labels[first], drawn});
  }
  if (!dense) return table.render();
  return table.render() + say("The highest is {} {}. A dot marks what is unknown.\n",
                              "最高为 {} {}。圆点表示未知。\n", rough_number(highest), chart.unit);
}

}  // namespace

std::string as_text(const Report& report, std::size_t most_rows) {
  const Speaker say{report.language};
  std::string out = text("{}\n{}\n", printable(report.title), printable(report.period));
  for (const std::string& note : report.notes) out += "\n" + wrapped(note);
  Table figures;
  for (const auto& [label, value] : report.figures) figures.add({label, value});
  if (!report.figures.empty()) out += "\n" + figures.render();
  for (const Section& section : report.sections) {
    const bool has_rows = section.table && !section.table->rows.empty();
    if (!has_rows && !section.chart && section.notes.empty()) continue;
    const std::string title = printable(section.title);
    out += text("\n{}\n{}\n", title, std::string(display_width(title), '-'));
    if (has_rows) out += table_text(aligned(*section.table), most_rows, say);
    if (section.chart && !section.table) out += chart_text(*section.chart, say);
    for (const std::string& note : section.notes) out += wrapped(note);
  }
  return out;
}

}  // namespace gpuyard::stock
