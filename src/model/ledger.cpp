#include "model/ledger.h"

#include <algorithm>

namespace gpuyard {

Money charge(const Holding& card, std::int64_t seconds, const std::optional<Tariff>& tariff,
             std::int64_t from) {
  const bool whole = card.whole();
  const std::int64_t plain = seconds * unit_factor.count;
  const Money steady = card.steady_price.value_or(Money{});
  const __int128 of_the_card = __int128{steady.count} * plain +
                               __int128{(card.price - steady).count} *
                                   (tariff ? tariff->weighted(from, from + seconds) : plain);
  const __int128 numerator = of_the_card * (whole ? 1 : card.memory_mib);
  const __int128 denominator = __int128{3600} * unit_factor.count * (whole ? 1 : card.total_mib);
  return {static_cast<std::int64_t>((numerator + denominator / 2) / denominator)};
}

std::int64_t charged_seconds(const Part& part, Time until) {
  if (!part.start) return 0;
  return std::max(part.billed_seconds,
                  unix_seconds(part.end.value_or(until)) - unix_seconds(*part.start));
}

std::int64_t charged_seconds(const Attempt& attempt, Time until) {
  std::int64_t most = 0;
  for (const Part& part : attempt.parts) most = std::max(most, charged_seconds(part, until));
  return most;
}

Money cost_of(const Attempt& attempt, Time until) {
  Money cost;
  for (std::size_t rank = 0; rank < attempt.placement().size(); ++rank) {
    const Part& part = attempt.parts[rank];
    for (const Holding& card : attempt.placement()[rank].devices) {
      cost += charge(card, charged_seconds(part, until), attempt.tariff,
                     unix_seconds(part.start.value_or(until)));
    }
  }
  return cost;
}

Money cost_of(const Job& job, Time until) {
  Money cost;
  for (const Attempt& attempt : job.attempts) cost += cost_of(attempt, until);
  for (const Transfer& transfer : job.transfers) cost += transfer.cost;
  return cost;
}

std::vector<LedgerEntry> unbilled(const Job& job, const Attempt& attempt, std::size_t rank,
                                  Time until) {
  const Part& part = attempt.parts[rank];
  const std::int64_t seconds = charged_seconds(part, until);
  std::vector<LedgerEntry> entries;
  if (seconds == part.billed_seconds) return entries;
  const std::int64_t start = unix_seconds(*part.start);
  const Tariff tariff = attempt.tariff.value_or(Tariff{});
  for (const Holding& card : attempt.placement()[rank].devices) {
    const auto cost_until = [&](std::int64_t second) {
      return charge(card, second - start, attempt.tariff, start);
    };
    for (std::int64_t from = start + part.billed_seconds; from < start + seconds;
         from = entries.back().to) {
      const Tariff::Stretch stretch = tariff.at(from);
      const std::int64_t to = std::min(stretch.until, start + seconds);
      entries.push_back({.attempt = attempt.id,
                         .user = job.submission->user,
                         .team = job.submission->team(),
                         .cluster = attempt.cluster,
                         .node = attempt.placement()[rank].node,
                         .card = card,
                         .from = from,
                         .to = to,
                         .amount = cost_until(to) - cost_until(from)});
      entries.back().card.price =
          Price{card.price, card.steady_price.value_or(Money{})}.at(stretch.factor);
    }
  }
  return entries;
}

}  // namespace gpuyard
