#include "reports/usage.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "codec/job_types.h"
#include "codec/node_types.h"
#include "codec/service_types.h"

namespace gpuyard::reports {
namespace {

// What the entry charges for its seconds before `moment`.
Money charged_before(const LedgerEntry& entry, std::int64_t moment) {
  const __int128 share = __int128{entry.amount.count} * (moment - entry.from);
  return {static_cast<std::int64_t>(share / (entry.to - entry.from))};
}

void add_tokens(const LedgerEntry& entry, UsageRow& row) {
  const TokenUse& use = *entry.tokens;
  row.cost += entry.amount;
  row.token_cost = row.token_cost.value_or(Money{}) + entry.amount;
  row.requests = row.requests.value_or(0) + use.requests;
  row.input_tokens = row.input_tokens.value_or(0) + use.input;
  row.output_tokens = row.output_tokens.value_or(0) + use.output;
  row.estimated_tokens =
      row.estimated_tokens.value_or(0) + (use.estimated ? use.input + use.output : 0);
}

}  // namespace

UsageRow& Usage::row_for(const std::array<const std::string*, 4>& values, bool simulated) {
  constexpr std::array columns = {&UsageRow::team, &UsageRow::user, &UsageRow::model,
                                  &UsageRow::cluster};
  std::vector<std::string> key;
  key.reserve(by_.size());
  for (const UsageKey by : by_) key.push_back(*values[static_cast<int>(by)]);

  const auto [sum, fresh] = sums_.try_emplace({std::move(key), simulated});
  UsageRow& row = sum->second;
  if (fresh) {
    for (const UsageKey by : by_)
      row.*columns[static_cast<int>(by)] = *values[static_cast<int>(by)];
    row.simulated = simulated;
  }
  return row;
}

void Usage::add(const Usage& finer, const std::function<bool(const UsageRow&)>& wanted) {
  for (const auto& [_, part] : finer.sums_) {
    if (!wanted(part)) continue;
    UsageRow& row =
        row_for({&*part.team, &*part.user, &*part.model, &*part.cluster}, part.simulated);
    row.card_seconds += part.card_seconds;
    row.cost += part.cost;
    for (const auto amount : {&UsageRow::egress, &UsageRow::token_cost}) {
      if (part.*amount) row.*amount = (row.*amount).value_or(Money{}) + *(part.*amount);
    }
    for (const auto count : {&UsageRow::egress_bytes, &UsageRow::requests, &UsageRow::input_tokens,
                             &UsageRow::output_tokens, &UsageRow::estimated_tokens}) {
      if (part.*count) row.*count = (row.*count).value_or(0) + *(part.*count);
    }
  }
}

void Usage::add(const LedgerEntry& entry) {
  const std::int64_t from = std::max(entry.from, from_);
  const std::int64_t to = std::min(entry.to, to_);
  const bool at_one_moment = entry.egress || entry.tokens;
  if (at_one_moment ? entry.from < from_ || entry.from >= to_ : from >= to) return;

  const std::string model = entry.egress   ? "(egress)"
                            : entry.tokens ? entry.tokens->service
                                           : entry.card.model;
  UsageRow& row = row_for({&entry.team, &entry.user, &model, &entry.cluster}, entry.card.simulated);
  if (entry.tokens) return add_tokens(entry, row);
  if (entry.egress) {
    row.cost += entry.amount;
    row.egress = row.egress.value_or(Money{}) + entry.amount;
    row.egress_bytes = row.egress_bytes.value_or(0) + entry.egress->bytes.count;
    return;
  }
  row.card_seconds += static_cast<double>(to - from) * in_cards(entry.card.share());
  row.cost += charged_before(entry, to) - charged_before(entry, from);
}

std::vector<UsageRow> Usage::rows(const std::string& currency) const {
  std::vector<UsageRow> rows;
  rows.reserve(sums_.size());
  for (const auto& [_, sum] : sums_) {
    UsageRow& row = rows.emplace_back(sum);
    row.card_seconds = std::round(row.card_seconds * 1e6) / 1e6;  // as fine as a share is
    row.currency = currency;
  }
  return rows;
}

}  // namespace gpuyard::reports

namespace gpuyard::codec {

using namespace reports;

const Type& describe(Tag<UsageRow> /*unused*/) {
  static const Record type(
      "Usage",
      {
          field<&UsageRow::team>("team"),
          field<&UsageRow::user>("user"),
          field<&UsageRow::model>("model"),
          field<&UsageRow::cluster>("cluster"),
          field<&UsageRow::simulated>("simulated"),
          field<&UsageRow::card_seconds>("card_seconds"),
          field<&UsageRow::cost>("cost"),
          field<&UsageRow::currency>("currency"),
          field<&UsageRow::egress>("egress", "the part of the cost that is for data"),
          field<&UsageRow::egress_bytes>("egress_bytes"),
          field<&UsageRow::token_cost>("token_cost", "the part of the cost that is for tokens"),
          field<&UsageRow::requests>("requests"),
          field<&UsageRow::input_tokens>("input_tokens"),
          field<&UsageRow::output_tokens>("output_tokens"),
          field<&UsageRow::estimated_tokens>("estimated_tokens",
                                             "of both, those that no engine counted"),
      },
      {.sparse = true});
  return type;
}

const Type& describe(Tag<LedgerEntry> /*unused*/) {
  static const Record type(
      "LedgerEntry", {
                         field<&LedgerEntry::attempt>("attempt"),
                         field<&LedgerEntry::user>("user"),
                         field<&LedgerEntry::team>("team"),
                         field<&LedgerEntry::cluster>("cluster"),
                         field<&LedgerEntry::node>("node"),
                         field<&LedgerEntry::card>("card"),
                         field<&LedgerEntry::from>("from"),
                         field<&LedgerEntry::to>("to", "the first second that is not charged"),
                         field<&LedgerEntry::amount>("amount"),
                         field<&LedgerEntry::egress>("egress", "then it is for no card").sparse(),
                         field<&LedgerEntry::tokens>("tokens", "likewise").sparse(),
                     });
  return type;
}

}  // namespace gpuyard::codec
