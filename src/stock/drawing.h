// Charts as SVG, to stand inside a page whose style colours them.
#pragma once

#include <string>
#include <string_view>

#include "stock/report.h"

namespace gpuyard::stock {

// Printable, and only ever text: between tags, or in an attribute's quotes.
std::string escaped(std::string_view words);

// The first series has the class s0, and so on.
std::string as_svg(const Chart& chart, const std::string& title);

}  // namespace gpuyard::stock
