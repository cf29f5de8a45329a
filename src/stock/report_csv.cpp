#include <algorithm>
#include <array>

#include "base/text.h"
#include "stock/words.h"

namespace gpuyard::stock {
namespace {

constexpr const char* byte_order_mark = "\xef\xbb\xbf";  // without it, Excel assumes a code page

// Excel's Chinese editions take the full-width signs too, and some programs trim a cell first.
bool could_be_formula(const std::string& cell) {
  const std::string plain = narrowed(cell);
  std::string_view rest = plain;
  for (std::size_t before = 0; before != rest.size();) {
    before = rest.size();
    for (const std::string_view blank : {" ", "\u200b", "\u2060", "\ufeff"}) {
      if (rest.starts_with(blank)) rest.remove_prefix(blank.size());
    }
  }
  constexpr std::array signs = {"=", "+", "-", "@", "\u2212"};
  return std::ranges::any_of(signs, [&](const char* sign) { return rest.starts_with(sign); });
}

// Always in quotes, since some locales split at semicolons. Tabs and line ends are spelled out.
std::string text_cell(const std::string& words) {
  const std::string shown = printable(words);
  std::string out = could_be_formula(shown) ? "\"'" : "\"";
  for (const char c : shown) out.append(c == '"' ? 2 : 1, c);
  return out + '"';
}

std::string line_of(const std::vector<std::string>& cells) {
  return joined(cells, ",") + "\r\n";
}

std::string lines_of(const Grid& table) {
  std::vector<std::string> cells;
  cells.reserve(table.columns.size());
  for (const Column& column : table.columns) cells.push_back(text_cell(column.title));
  std::string out = line_of(cells);
  for (const std::vector<Cell>& row : table.rows) {
    cells.clear();
    for (const Cell& cell : row) {
      const bool is_number = cell && table.columns[cells.size()].numeric && is_decimal(*cell);
      cells.push_back(!cell ? "" : is_number ? *cell : text_cell(*cell));
    }
    out += line_of(cells);
  }
  return out;
}

Grid table_of(const Chart& chart) {
  Grid table{.columns = {{}}};
  for (const Series& one : chart.series)
    table.columns.push_back({.title = text("{} ({})", one.name, chart.unit), .numeric = true});
  for (std::size_t place = 0; place < chart.labels.size(); ++place) {
    auto& row = table.rows.emplace_back(1, chart.labels[place]);
    for (const Series& one : chart.series)
      row.push_back(one.values[place] ? Cell(text("{:.3f}", *one.values[place])) : Cell());
  }
  return table;
}

}  // namespace

std::string as_csv(const Grid& table) {
  return byte_order_mark + lines_of(table);
}

std::string as_csv(const Report& report) {
  std::string out = byte_order_mark + line_of({text_cell(report.title), text_cell(report.period)});
  for (const std::string& note : report.notes) out += line_of({text_cell(note)});
  for (const auto& [label, value] : report.figures)
    out += line_of({text_cell(label), text_cell(value)});
  for (const Section& section : report.sections) {
    out += "\r\n" + line_of({text_cell(section.title)});
    if (section.table) out += lines_of(*section.table);
    if (section.chart && !section.table) out += lines_of(table_of(*section.chart));
    for (const std::string& note : section.notes) out += line_of({text_cell(note)});
  }
  return out;
}

}  // namespace gpuyard::stock
