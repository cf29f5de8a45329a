#include "model/ids.h"

#include <charconv>

#include "base/text.h"

namespace gpuyard {
namespace {

template <class Integer>
std::optional<Integer> digits(std::string_view input) {
  Integer value = 0;
  if (!all_digits(input) || std::from_chars(input.begin(), input.end(), value).ec != std::errc()) {
    return std::nullopt;
  }
  return value;
}

}  // namespace

std::string to_text(const JobId& id) {
  return id.index ? text("{}_{}", id.submission, *id.index) : to_text(id.submission);
}

std::string to_text(const AttemptId& id) {
  return text("{}.{}", id.job, id.number);
}

std::optional<JobId> parse_job_id(std::string_view input) {
  const bool bracketed = input.ends_with(']');
  if (bracketed) input.remove_suffix(1);
  const auto parts = split(input, bracketed ? '[' : '_');
  const auto number = digits<std::int64_t>(parts[0]);
  if (number && parts.size() == 1 && !bracketed) return JobId{{*number}};
  const auto index = parts.size() == 2 ? digits<int>(parts[1]) : std::nullopt;
  if (!number || !index) return std::nullopt;
  return JobId{{*number}, index};
}

std::optional<AttemptId> parse_attempt_id(std::string_view input) {
  const auto parts = split(input, '.');
  if (parts.size() != 2) return std::nullopt;
  const auto job = parse_job_id(parts[0]);
  const auto number = digits<int>(parts[1]);
  if (!job || !number) return std::nullopt;
  return AttemptId{*job, *number};
}

}  // namespace gpuyard
