// Days and hours on the pool's clock. Moments are Unix seconds, and days count from 1970-01-01.
#pragma once

#include <cstdint>
#include <string>

#include "model/time_zone.h"
#include "stock/words.h"

namespace gpuyard::stock {

inline constexpr std::int64_t hour_s = 3600;
inline constexpr std::int64_t day_s = 24 * hour_s;
inline constexpr std::int64_t week_s = 7 * day_s;

struct Calendar {
  TimeZone zone;

  std::int64_t day_of(std::int64_t moment) const;
  std::int64_t start_of(std::int64_t day) const;
  std::size_t hour_of_week(std::int64_t moment) const;  // from Monday, 00:00
  std::string period_text(std::int64_t from, std::int64_t to, const Speaker& say) const;
};

std::string date_text(std::int64_t day);  // 2026-03-01

}  // namespace gpuyard::stock
