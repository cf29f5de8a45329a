// Values as every vendor's tools print them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuyard::devices {

// False for what stands in for a missing reading: "", "-", "N/A", "[Not Supported]" and the like.
bool is_reading(std::string_view cell);

// The number in "84.24 W" or "84.24", given "W". Another unit, or no sensible number, is nothing.
std::optional<double> number_in(std::string_view cell, std::string_view unit);

// "0000:9b:00.0" from a PCI address in either case, with a domain of four or eight digits.
std::optional<std::string> pci_address(std::string_view cell);

}  // namespace gpuyard::devices
