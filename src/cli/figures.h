// Measured figures as cells of a table. One that is missing is "-".
#pragma once

#include <optional>
#include <string>

#include "base/units.h"

namespace gpuyard::cli {

std::string figure_cell(std::optional<double> figure);    // "0.0123", "45.6", "48.0k", "1.25M"
std::string seconds_cell(std::optional<double> seconds);  // "350ms", "2.41s", "3h12m"
std::string cents_cell(std::optional<Money> money);       // rounded, unless it is less than one
std::string share_cell(std::optional<double> share);      // "93%"
std::string size_cell(std::optional<Bytes> size);

}  // namespace gpuyard::cli
