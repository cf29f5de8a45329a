#include "model/ledger.h"

#include <algorithm>

namespace gpuyard {

Money charge(const Holding& card, std::int64_t seconds) {
  const bool whole = card.memory_mib == card.total_mib;  // even if its size is unknown
  const __int128 numerator = __int128{card.price.count} * seconds * (whole ? 1 : card.memory_mib);
  const __int128 denominator = __int128{3600} * (whole ? 1 : card.total_mib);
  return {static_cast<std::int64_t>((numerator + denominator / 2) / denominator)};
}

std::int64_t charged_seconds(const Attempt& attempt, Time until) {
  if (!attempt.start) return 0;
  return std::max(attempt.billed_seconds,
                  unix_seconds(attempt.end.value_or(until)) - unix_seconds(*attempt.start));
}

Money cost_of(const Attempt& attempt, Time until) {
  Money cost;
  for (const Member& member : attempt.observed) {
    for (const Holding& card : member.devices)
      cost += charge(card, charged_seconds(attempt, until));
  }
  return cost;
}

std::vector<LedgerEntry> unbilled(const Job& job, const Attempt& attempt, Time until) {
  const std::int64_t seconds = charged_seconds(attempt, until);
  std::vector<LedgerEntry> entries;
  if (seconds == attempt.billed_seconds) return entries;
  const std::int64_t start = unix_seconds(*attempt.start);
  for (const Member& member : attempt.observed) {
    for (const Holding& card : member.devices) {
      entries.push_back({.attempt = attempt.id,
                         .user = job.submission->user,
                         .team = job.submission->team(),
                         .cluster = attempt.cluster,
                         .node = member.node,
                         .card = card,
                         .from = start + attempt.billed_seconds,
                         .to = start + seconds,
                         .amount = charge(card, seconds) - charge(card, attempt.billed_seconds)});
    }
  }
  return entries;
}

}  // namespace gpuyard
