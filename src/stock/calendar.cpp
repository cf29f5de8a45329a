#include "stock/calendar.h"

namespace gpuyard::stock {
namespace {

// Since a Monday long ago, so that none is negative.
constexpr std::int64_t days_before_1970 = 3 + 7 * 100;

std::int64_t local_seconds(const TimeZone& zone, std::int64_t moment) {
  return days_before_1970 * day_s + moment + zone.at(from_unix_seconds(moment)).offset / 1s;
}

}  // namespace

std::int64_t Calendar::day_of(std::int64_t moment) const {
  return local_seconds(zone, moment) / day_s - days_before_1970;
}

// By halving, since the clocks may jump over midnight.
std::int64_t Calendar::start_of(std::int64_t day) const {
  std::int64_t before = (day - 1) * day_s;
  std::int64_t within = (day + 1) * day_s;
  while (within - before > 1) {
    const std::int64_t middle = before + (within - before) / 2;
    (day_of(middle) >= day ? within : before) = middle;
  }
  return within;
}

std::size_t Calendar::hour_of_week(std::int64_t moment) const {
  return local_seconds(zone, moment) % week_s / hour_s;
}

std::string Calendar::period_text(std::int64_t from, std::int64_t to, const Speaker& say) const {
  const auto clock = [&](std::int64_t moment) {
    const std::int64_t minutes = local_seconds(zone, moment) % day_s / 60;
    return text("{} {:02}:{:02}", date_text(day_of(moment)), minutes / 60, minutes % 60);
  };
  return say("{} to {} ({})", "{} 至 {}（{}）", clock(from), clock(to), zone.name);
}

std::string date_text(std::int64_t day) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
  return text("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

}  // namespace gpuyard::stock
