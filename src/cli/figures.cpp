#include "cli/figures.h"

#include <algorithm>
#include <cmath>

namespace gpuyard::cli {
namespace {

std::string three_digits(double figure) {
  if (figure == 0) return "0";
  if (figure < 1e-6) return text("{:.2e}", figure);
  return text("{:.{}f}", figure, std::max(2 - static_cast<int>(std::floor(std::log10(figure))), 0));
}

}  // namespace

std::string figure_cell(std::optional<double> figure) {
  if (!figure) return "-";
  for (const auto& [prefix, factor] : {std::pair('T', 1e12), {'G', 1e9}, {'M', 1e6}, {'k', 1e3}}) {
    if (*figure >= factor) return three_digits(*figure / factor) + prefix;
  }
  return three_digits(*figure);
}

std::string seconds_cell(std::optional<double> seconds) {
  constexpr double ten_years = 3650 * 86'400.0;
  if (!seconds) return "-";
  if (*seconds < 1) return three_digits(*seconds * 1000) + "ms";
  if (*seconds < 60) return three_digits(*seconds) + "s";
  if (*seconds > ten_years) return "over 10 years";
  return rough_duration(Duration(std::llround(*seconds * 1000)));
}

std::string cents_cell(std::optional<Money> money) {
  constexpr std::int64_t cent = 10'000;
  if (!money) return "-";
  const std::int64_t rest = money->count % cent;
  return to_text(money->count < cent ? *money
                                     : Money{money->count - rest + (rest >= cent / 2 ? cent : 0)});
}

std::string share_cell(std::optional<double> share) {
  return share ? text("{:.0f}%", *share * 100) : "-";
}

std::string size_cell(std::optional<Bytes> size) {
  return size ? rough_size(*size) : "-";
}

}  // namespace gpuyard::cli
