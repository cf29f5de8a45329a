#include "stock/report.h"

#include <algorithm>

#include "codec/record.h"

namespace gpuyard::stock {

std::optional<double> Chart::total_at(std::size_t place) const {
  std::optional<double> total;
  for (const Series& one : series) {
    if (place < one.values.size() && one.values[place])
      total = total.value_or(0) + *one.values[place];
  }
  return total;
}

double Chart::highest_total() const {
  double highest = 0;
  for (std::size_t place = 0; place < labels.size(); ++place)
    highest = std::max(highest, total_at(place).value_or(0));
  return highest;
}

}  // namespace gpuyard::stock

namespace gpuyard::codec {

const Type& describe(Tag<stock::Series> /*unused*/) {
  static const Record type(
      "ReportSeries",
      {field<&stock::Series::name>("name"),
       field<&stock::Series::values>("values", "one for each label; null where it is unknown")});
  return type;
}

const Type& describe(Tag<stock::Chart> /*unused*/) {
  static const Record type(
      "ReportChart",
      {field<&stock::Chart::kind>("kind", "bars lie and columns stand; both are stacked"),
       field<&stock::Chart::unit>("unit"), field<&stock::Chart::labels>("labels"),
       field<&stock::Chart::series>("series")});
  return type;
}

const Type& describe(Tag<stock::Column> /*unused*/) {
  static const Record type(
      "ReportColumn", {field<&stock::Column::key>("key"), field<&stock::Column::title>("title"),
                       field<&stock::Column::numeric>("numeric", "its cells are plain decimals")});
  return type;
}

const Type& describe(Tag<stock::Grid> /*unused*/) {
  static const Record type("ReportTable",
                           {field<&stock::Grid::columns>("columns"),
                            field<&stock::Grid::rows>("rows", "a cell is null if it is unknown")});
  return type;
}

const Type& describe(Tag<stock::Section> /*unused*/) {
  static const Record type("ReportSection", {
                                                field<&stock::Section::id>("id"),
                                                field<&stock::Section::title>("title"),
                                                field<&stock::Section::notes>("notes"),
                                                field<&stock::Section::chart>("chart"),
                                                field<&stock::Section::table>("table"),
                                            });
  return type;
}

const Type& describe(Tag<stock::Figure> /*unused*/) {
  static const Record type("ReportFigure", {field<&stock::Figure::label>("label"),
                                            field<&stock::Figure::value>("value")});
  return type;
}

const Type& describe(Tag<stock::Report> /*unused*/) {
  using stock::Report;
  static const Record type(
      "Report",
      {
          field<&Report::title>("title"),
          field<&Report::language>("language"),
          field<&Report::from>("from"),
          field<&Report::to>("to", "the first second that is not included"),
          field<&Report::period>("period", "in words, in the pool's time zone"),
          field<&Report::currency>("currency"),
          field<&Report::notes>("notes"),
          field<&Report::figures>("figures"),
          field<&Report::sections>("sections"),
          field<&Report::quotas_yaml>("quotas_yaml", "the inventory's: Team documents").sparse(),
      });
  return type;
}

}  // namespace gpuyard::codec
