// The parts of the inventory report, each from one tally.
#pragma once

#include "stock/quotas.h"
#include "stock/words.h"

namespace gpuyard::stock {

inline double in_hours(std::int64_t span_ms) {
  return static_cast<double>(span_ms) / (hour_s * 1000);
}
std::string hours_cell(std::int64_t span_ms);
Cell percent_cell(std::int64_t part, std::int64_t whole);  // unknown if the whole is nothing

// What there is, and how it was used.
Section models_section(const Tally& tally, const Speaker& say);
Section people_section(const Tally& tally, const Speaker& say);
Section week_section(const Tally& tally, const Speaker& say);
Section machines_section(const Tally& tally, const Speaker& say);
Section cards_section(const Tally& tally, const Speaker& say);

// Of a model's spare cards, at the lowest of its prices. Unknown unless every card has one.
struct Worth {
  std::optional<Money> hours;
  std::optional<Money> purchase;
};
Worth worth_of_spare(const ModelTally& model);

// What could be done about it.
Section pooling_section(const Tally& tally, const std::string& currency, const Speaker& say);
Section quotas_section(const Quotas& quotas, const Speaker& say);
Section method_section(const Speaker& say);

}  // namespace gpuyard::stock
