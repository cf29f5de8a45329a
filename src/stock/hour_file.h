// An hour as bytes: the line "gpuyard-stock 1", a checksum, and then numbers of seven bits a byte.
#pragma once

#include <string>
#include <string_view>

#include "stock/hour.h"

namespace gpuyard::stock {

std::string encoded(const Hour& hour);
// Fault::conflict for another version of the format, and Fault::invalid for damage.
Result<Hour> decoded(std::string_view bytes);

}  // namespace gpuyard::stock
