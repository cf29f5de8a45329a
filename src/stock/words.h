// How reports speak, and write their numbers.
#pragma once

#include <string>
#include <string_view>

#include "stock/report.h"

namespace gpuyard::stock {

// Each sentence stands beside its translation, so that neither is changed without the other.
struct Speaker {
  Language language = Language::en;

  template <class... Args>
  std::string operator()(std::string_view english, std::string_view chinese,
                         const Args&... arguments) const {
    return text(language == Language::zh ? chinese : english, arguments...);
  }

  Column words(std::string key, std::string_view english, std::string_view chinese) const {
    return {std::move(key), (*this)(english, chinese)};
  }
  Column number(std::string key, std::string_view english, std::string_view chinese) const {
    return {std::move(key), (*this)(english, chinese), true};
  }
  std::string of_simulated(const std::string& words) const {
    return (*this)("{} (simulated)", "{}（模拟）", words);
  }
};

bool is_decimal(std::string_view input);
// "1234567.5" as "1,234,567.5". Anything but a decimal stays as it is.
std::string grouped(std::string_view decimal);
// The same numbers, with zeros added so that the points of each column line up.
Grid aligned(Grid table);
// With about three figures that count: "1,235", "12.3", "0.00123", "0".
std::string rough_number(double value);

}  // namespace gpuyard::stock
