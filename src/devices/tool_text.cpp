#include "devices/tool_text.h"

#include <charconv>
#include <cmath>

#include "base/text.h"

namespace gpuyard::devices {
namespace {

// Beyond any reading, and small enough that sums of mebibytes cannot overflow as bytes.
constexpr double largest_reading = 1e9;

std::optional<unsigned> hexadecimal(std::string_view digits) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, 16);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return value;
}

}  // namespace

bool is_reading(std::string_view cell) {
  return !cell.empty() && !cell.starts_with('[') && cell != "-" && cell != "N/A" && cell != "NA" &&
         cell != "Not Supported" && cell != "Unknown Error";
}

std::optional<double> number_in(std::string_view cell, std::string_view unit) {
  double value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  const std::string_view rest = trimmed({end, cell.end()});
  if (error != std::errc() || !(rest.empty() || rest == unit)) return std::nullopt;
  if (std::isnan(value) || std::abs(value) > largest_reading) return std::nullopt;
  return value;
}

std::optional<std::string> pci_address(std::string_view cell) {
  const auto parts = split(cell, ':');
  if (parts.size() != 3) return std::nullopt;
  const auto slot = split(parts[2], '.');
  if (slot.size() != 2) return std::nullopt;
  const auto domain = hexadecimal(parts[0]);
  const auto bus = hexadecimal(parts[1]);
  const auto device = hexadecimal(slot[0]);
  const auto function = hexadecimal(slot[1]);
  if (!domain || !bus || !device || !function) return std::nullopt;
  return text("{:04x}:{:02x}:{:02x}.{:x}", *domain, *bus, *device, *function);
}

}  // namespace gpuyard::devices
