// A report for people, with its words in one language, and the forms that it is written in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codec/type.h"

namespace gpuyard::stock {

enum class Language : std::uint8_t { en, zh };
constexpr auto names_of(Language /*unused*/) {
  return names("en", "zh");
}

enum class Format : std::uint8_t { json, csv, html };
constexpr auto names_of(Format /*unused*/) {
  return names("json", "csv", "html");
}

// Bars lie, for rankings, and columns stand, over time. In both the series are stacked.
enum class ChartKind : std::uint8_t { bars, columns };
constexpr auto names_of(ChartKind /*unused*/) {
  return names("bars", "columns");
}

struct Series {
  std::string name;
  std::vector<std::optional<double>> values;  // one for each label; nothing where it is unknown
};

struct Chart {
  ChartKind kind = ChartKind::columns;
  std::string unit;
  std::vector<std::string> labels;
  std::vector<Series> series;

  std::optional<double> total_at(std::size_t place) const;
  double highest_total() const;
};

struct Column {
  std::string key;
  std::string title;
  bool numeric = false;  // its cells are plain decimals
};

using Cell = std::optional<std::string>;  // nothing if it is unknown

struct Grid {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

struct Section {
  std::string id;
  std::string title;
  std::vector<std::string> notes;
  std::optional<Chart> chart;
  std::optional<Grid> table;
};

struct Figure {
  std::string label;
  std::string value;
};

struct Report {
  std::string title;
  Language language = Language::en;
  std::int64_t from = 0;  // Unix seconds; `to` itself is not included
  std::int64_t to = 0;
  std::string period;  // the same in words, on the pool's clock
  std::string currency;
  std::vector<std::string> notes;
  std::vector<Figure> figures;
  std::vector<Section> sections;
  std::optional<std::string> quotas_yaml;
};

// For a terminal. Of a longer table, it says how many rows are left out.
std::string as_text(const Report& report, std::size_t most_rows);
// For Excel. No cell can be a formula.
std::string as_csv(const Grid& table);
std::string as_csv(const Report& report);
// One page that has no script and loads nothing.
std::string as_html(const Report& report);

}  // namespace gpuyard::stock

namespace gpuyard::codec {

const Type& describe(Tag<stock::Series>);
const Type& describe(Tag<stock::Chart>);
const Type& describe(Tag<stock::Column>);
const Type& describe(Tag<stock::Grid>);
const Type& describe(Tag<stock::Section>);
const Type& describe(Tag<stock::Figure>);
const Type& describe(Tag<stock::Report>);

}  // namespace gpuyard::codec
