// Comma-separated values, as tools print them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpuyard::codec {

using CsvRow = std::vector<std::string>;

// Every row, the header included; each must have as many cells as the first. Blank lines and the
// blanks around a cell are dropped. A cell in double quotes may hold commas, line ends and "".
Result<std::vector<CsvRow>> parse_csv(std::string_view input);

}  // namespace gpuyard::codec
