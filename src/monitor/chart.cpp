#include "monitor/chart.h"

#include "codec/record.h"

namespace gpuyard::codec {

using namespace monitor;

const Type& describe(Tag<Series> /*unused*/) {
  static const Record type(
      "Series",
      {
          field<&Series::measure>("measure"),
          field<&Series::label>("label", "NODE/INDEX for a card, and otherwise empty"),
          field<&Series::values>("values", "the mean over each step; null without a reading"),
      });
  return type;
}

const Type& describe(Tag<Chart> /*unused*/) {
  static const Record type("History",
                           {
                               field<&Chart::from>("from", "when the first step begins"),
                               field<&Chart::step>("step", "in seconds"),
                               field<&Chart::series>("series", "those that have any reading"),
                           });
  return type;
}

}  // namespace gpuyard::codec
