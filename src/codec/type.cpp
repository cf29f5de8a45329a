#include "codec/type.h"

#include <charconv>
#include <climits>
#include <cmath>

#include "base/text.h"
#include "codec/containers.h"

namespace gpuyard::codec {
namespace {

Result<bool> parse_boolean(std::string_view input) {
  if (input == "true" || input == "false") return input == "true";
  const std::string word = folded(trimmed(input));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return invalid("{} is neither true nor false", quoted(input));
}

Result<double> parse_real(std::string_view input) {
  double value = 0;
  const auto [end, error] = std::from_chars(input.begin(), input.end(), value);
  if (error != std::errc() || end != input.end() || !std::isfinite(value)) {
    return invalid("{} is not a number", quoted(input));
  }
  return value;
}

Result<Time> parse_time(std::string_view input) {
  constexpr Time year_9999 = from_unix_seconds(253'402'300'799);
  const Time time{Duration(TRY(parse_decimal(input, 3)))};
  if (time < Time{} || time > year_9999) return invalid("{} is not a Unix time", quoted(input));
  return time;
}

}  // namespace

const Type& describe(Tag<std::string> /*unused*/) {
  static const ScalarType<std::string> type(
      "string", [](std::string_view input) -> Result<std::string> { return std::string(input); },
      [](const std::string& value) { return value; });
  return type;
}

const Type& describe(Tag<bool> /*unused*/) {
  static const ScalarType<bool> type("boolean", parse_boolean, [](const bool& value) {
    return std::string(value ? "true" : "false");
  });
  return type;
}

const Type& describe(Tag<int> /*unused*/) {
  static const ScalarType<int> type(
      "integer",
      [](std::string_view input) -> Result<int> {
        return static_cast<int>(TRY(parse_integer(input, INT_MIN, INT_MAX)));
      },
      [](const int& value) { return std::to_string(value); });
  return type;
}

const Type& describe(Tag<std::int64_t> /*unused*/) {
  static const ScalarType<std::int64_t> type(
      "integer", [](std::string_view input) { return parse_integer(input, INT64_MIN, INT64_MAX); },
      [](const std::int64_t& value) { return std::to_string(value); });
  return type;
}

const Type& describe(Tag<double> /*unused*/) {
  static const ScalarType<double> type("number", parse_real, [](const double& value) {
    return std::isfinite(value) ? text("{}", value) : "null";
  });
  return type;
}

const Type& describe(Tag<Bytes> /*unused*/) {
  static const ScalarType<Bytes> type("string", parse_size, printed<Bytes>);
  return type;
}

const Type& describe(Tag<Cpus> /*unused*/) {
  static const ScalarType<Cpus> type("number", parse_cpus, printed<Cpus>);
  return type;
}

const Type& describe(Tag<Money> /*unused*/) {
  static const ScalarType<Money> type("string", parse_money, printed<Money>);
  return type;
}

const Type& describe(Tag<Duration> /*unused*/) {
  static const ScalarType<Duration> type(
      "string", parse_duration, [](const Duration& value) { return duration_text(value); });
  return type;
}

const Type& describe(Tag<Time> /*unused*/) {
  static const ScalarType<Time> type("number", parse_time, [](const Time& value) {
    return decimal_text(value.time_since_epoch().count(), 3);
  });
  return type;
}

}  // namespace gpuyard::codec
