// Sizes, processor shares, money and time, and how people write them.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gpuyard {

// An integer that adds only to its own kind. The parsers' bounds keep sums far from overflow.
template <class Unit>
struct Quantity {
  std::int64_t count = 0;

  auto operator<=>(const Quantity&) const = default;
  Quantity& operator+=(Quantity other) {
    INVARIANT(!__builtin_add_overflow(count, other.count, &count));
    return *this;
  }
  Quantity& operator-=(Quantity other) {
    INVARIANT(!__builtin_sub_overflow(count, other.count, &count));
    return *this;
  }
  friend Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend Quantity operator-(Quantity a, Quantity b) { return a -= b; }
};

using Bytes = Quantity<struct ByteUnit>;
using Cpus = Quantity<struct MilliCpuUnit>;     // thousandths of a processor
using Money = Quantity<struct MicroMoneyUnit>;  // millionths of the pool's currency

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;

constexpr Bytes mib(std::int64_t count) {
  return {count << 20};
}
constexpr Bytes gib(std::int64_t count) {
  return {count << 30};
}
constexpr std::int64_t in_mib(Bytes size) {
  return size.count >> 20;
}
constexpr Cpus whole_cpus(std::int64_t count) {
  return {count * 1000};
}
constexpr std::int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}
constexpr Time from_unix_seconds(std::int64_t seconds) {
  return Time(std::chrono::seconds(seconds));
}

// A decimal number times 10^decimals, exactly. More decimals than that are an error.
Result<std::int64_t> parse_decimal(std::string_view input, int decimals);
std::string decimal_text(std::int64_t scaled, int decimals, int decimals_at_least = 0);

Status check_range(std::int64_t value, std::int64_t least, std::int64_t most);
Result<std::int64_t> parse_integer(std::string_view input, std::int64_t least, std::int64_t most);
Result<Bytes> parse_size(std::string_view input);         // 512M, 20GB, 1.5 TiB; at most 1024T
Result<Duration> parse_duration(std::string_view input);  // 90s, 1h30m, 2d; at most 3650d
Result<Cpus> parse_cpus(std::string_view input);          // at most 65536
Result<Money> parse_money(std::string_view input);        // not negative

// Each reads back as the same value.
std::string to_text(Bytes size);
std::string to_text(Cpus cpus);
std::string to_text(Money money);  // "0", "0.18", "256.00", "0.000125"
std::string duration_text(Duration duration);

// Rounded for tables: "23.4G", "3h12m".
std::string rough_size(Bytes size);
std::string rough_duration(Duration duration);

}  // namespace gpuyard
