#include "base/units.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuyard {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t size;
};

constexpr std::array<Unit, 5> size_units = {
    {{"T", 1LL << 40}, {"G", 1LL << 30}, {"M", 1LL << 20}, {"K", 1LL << 10}, {"B", 1}}};
constexpr std::array<Unit, 5> time_units = {
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr std::int64_t max_size = 1LL << 50;
constexpr std::int64_t max_duration_ms = 3650 * time_units[0].size;
constexpr std::string_view number_characters = "0123456789.";

// Removes from the front of `rest` everything up to `end`, and returns it.
std::string_view take(std::string_view& rest, std::size_t end) {
  const std::string_view head = rest.substr(0, end);
  rest.remove_prefix(head.size());
  return head;
}

// `number` of `unit`, rounded down, or -1 if it is no number or comes to more than `most`.
std::int64_t scale(std::string_view number, std::int64_t unit, std::int64_t most) {
  const auto thousandths = parse_decimal(number, 3);
  if (!thousandths) return -1;
  const __int128 total = static_cast<__int128>(*thousandths) * unit / 1000;
  return total > most ? -1 : static_cast<std::int64_t>(total);
}

// Removes a power of ten, as in 7.2e-05, from the end of a number. Programs write JSON so.
int take_exponent(std::string_view& number) {
  const std::size_t mark = number.find_last_of("eE");
  if (mark == std::string_view::npos) return 0;
  std::string_view digits = number.substr(mark + 1);
  const int sign = digits.starts_with('-') ? -1 : 1;
  if (sign < 0 || digits.starts_with('+')) digits.remove_prefix(1);
  if (!all_digits(digits) || digits.size() > 3) return 0;
  number = number.substr(0, mark);
  return sign * std::stoi(std::string(digits));
}

}  // namespace

Result<std::int64_t> parse_decimal(std::string_view input, int decimals) {
  const std::string plain = narrowed(input);
  std::string_view rest = trimmed(plain);
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  const int exponent = take_exponent(rest);
  std::string digits(take(rest, rest.find('.')));
  const std::string_view fraction = rest.substr(rest.empty() ? 0 : 1);
  digits += fraction;
  if (!all_digits(digits)) return invalid("{} is not a number", quoted(input));

  auto shift = decimals + exponent - std::ssize(fraction);
  for (; shift < 0 && digits.ends_with('0'); ++shift) digits.pop_back();
  if (shift < 0 && !digits.empty()) {
    if (decimals == 0) return invalid("{} is not a whole number", quoted(input));
    return invalid("{} has more than {} decimals", quoted(input), decimals);
  }
  if (shift > 0) digits.append(shift, '0');
  std::int64_t value = 0;
  for (const char digit : digits) {
    if (__builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, digit - '0', &value)) {
      return invalid("{} is too large", quoted(input));
    }
  }
  return negative ? -value : value;
}

std::string decimal_text(std::int64_t scaled, int decimals, int decimals_at_least) {
  std::string out = text("{:0{}}", scaled < 0 ? -scaled : scaled, decimals + 1);
  const std::size_t point = out.size() - decimals;
  while (out.size() > point + decimals_at_least && out.back() == '0') out.pop_back();
  if (out.size() > point) out.insert(point, ".");
  return scaled < 0 ? "-" + out : out;
}

Status check_range(std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return {};
  return invalid("{} is out of range; use {} to {}", value, least, most);
}

Result<std::int64_t> parse_integer(std::string_view input, std::int64_t least, std::int64_t most) {
  const std::int64_t value = TRY(parse_decimal(input, 0));
  TRY(check_range(value, least, most));
  return value;
}

Result<Bytes> parse_size(std::string_view input) {
  const std::string plain = folded(input);
  std::string_view rest = trimmed(plain);
  const std::string_view number = take(rest, rest.find_first_not_of(number_characters));
  rest = trimmed(rest);
  if (!number.empty() && rest.empty()) {
    return invalid("{} needs a unit, as in {}G or {}M", quoted(input), number, number);
  }
  for (const Unit& unit : size_units) {
    const std::string name = folded(unit.name);
    const bool spelled_out = rest == name + "b" || rest == name + "i" || rest == name + "ib";
    if (rest != name && (unit.size == 1 || !spelled_out)) continue;
    if (const auto count = scale(number, unit.size, max_size); count >= 0) return Bytes{count};
  }
  return invalid("{} is not a size up to 1024T; write 512M, 20G or 2T", quoted(input));
}

Result<Duration> parse_duration(std::string_view input) {
  const std::string plain = folded(input);
  std::string_view rest = trimmed(plain);
  if (all_digits(rest)) {
    return invalid("{} needs a unit, as in {}s, {}m or {}h", quoted(input), rest, rest, rest);
  }
  std::int64_t total = 0;
  do {
    const auto number = take(rest, rest.find_first_not_of(number_characters));
    const auto name = trimmed(take(rest, rest.find_first_of(number_characters)));
    const auto* unit = std::ranges::find(time_units, name, &Unit::name);
    const auto part =
        unit == time_units.end() ? -1 : scale(number, unit->size, max_duration_ms - total);
    if (part < 0) {
      return invalid("{} is not a duration up to 3650d; write 90s, 10m, 1h30m or 2d",
                     quoted(input));
    }
    total += part;
  } while (!rest.empty());
  return Duration(total);
}

Result<Cpus> parse_cpus(std::string_view input) {
  const Cpus cpus{TRY(parse_decimal(input, 3))};
  if (cpus < Cpus{} || cpus > whole_cpus(65536)) {
    return invalid("{} is out of range; use 0 to 65536", quoted(input));
  }
  return cpus;
}

Result<Money> parse_money(std::string_view input) {
  const Money money{TRY(parse_decimal(input, 6))};
  if (money < Money{}) return invalid("{} is negative", quoted(input));
  return money;
}

std::string to_text(Bytes size) {
  if (size.count == 0) return "0M";
  const auto* unit =
      std::ranges::find_if(size_units, [&](const Unit& u) { return size.count % u.size == 0; });
  return text("{}{}", size.count / unit->size, unit->name);
}

std::string to_text(Cpus cpus) {
  return decimal_text(cpus.count, 3);
}

std::string to_text(Money money) {
  return money.count == 0 ? "0" : decimal_text(money.count, 6, 2);
}

std::string duration_text(Duration duration) {
  std::string out;
  std::int64_t rest = duration.count();
  for (const Unit& unit : time_units) {
    if (rest < unit.size) continue;
    out += text("{}{}", rest / unit.size, unit.name);
    rest %= unit.size;
  }
  return out.empty() ? "0s" : out;
}

std::string rough_size(Bytes size) {
  for (const Unit& unit : size_units) {
    if (size.count >= unit.size)
      return decimal_text(size.count * 10 / unit.size, 1).append(unit.name);
  }
  return "0M";
}

std::string rough_duration(Duration duration) {
  const Duration step = duration >= 24h ? 1h : duration >= 1h ? Duration(1min) : Duration(1s);
  return duration_text(duration - duration % step);
}

}  // namespace gpuyard
