// The ledger, and sums over it.
#include "reports/usage.h"

#include <algorithm>

#include "api/ledger_query.h"
#include "api/running_totals.h"
#include "auth/permissions.h"

namespace gpuyard::api {
namespace {

Answer usage(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  const std::int64_t skipped = TRY(call.query<std::int64_t>("after", 0));
  const store::Period period = TRY(period_in(call));
  reports::Usage sums(TRY(usage_keys_in(call)), period.from, period.to);
  if (period.to == store::Period{}.to) {
    TRY(call.pool.running_totals->add_since(period.from, call, sums));
  } else {
    TRY(for_each_entry(call, period, [&](const LedgerEntry& entry) { sums.add(entry); }));
  }

  auto rows = sums.rows(call.pool.engine.config()->pool.currency);
  if (rows.empty()) TRY(check_named_filters(call));
  rows.erase(rows.begin(), rows.begin() + std::clamp<std::int64_t>(skipped, 0, std::ssize(rows)));
  const bool more = std::ssize(rows) > limit;
  if (more) rows.resize(limit);
  return page_response(call, codec::to_json(rows),
                       more ? std::optional(std::to_string(skipped + limit)) : std::nullopt);
}

Answer ledger(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  std::int64_t last_row = TRY(call.query<std::int64_t>("after", 0));
  call.pool.gateway.settle();
  std::int64_t looked_at = 0;
  std::vector<LedgerEntry> entries;
  TRY(call.pool.store.read([&](store::Database& database) {
    return store::ledger_after(database, last_row, limit,
                               [&](std::int64_t row, const LedgerEntry& entry) {
                                 last_row = row;
                                 ++looked_at;
                                 if (auth::may_see(call.user, entry.user, entry.team))
                                   entries.push_back(entry);
                               });
  }));
  return page_response(call, codec::to_json(entries),
                       looked_at == limit ? std::optional(std::to_string(last_row)) : std::nullopt);
}

}  // namespace

std::vector<Route> usage_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/usage",
       .id = "getUsage",
       .summary = "Card-seconds, tokens and cost, running attempts included.",
       .handle = usage,
       .query = ledger_parameters(),
       .paged = true,
       .response = type_of<std::vector<reports::UsageRow>>()},
      {.method = "GET",
       .path = "/api/v1/ledger",
       .id = "listLedger",
       .summary = "The ledger's entries, in the order that they were made.",
       .handle = ledger,
       .paged = true,
       .response = type_of<std::vector<LedgerEntry>>()},
  };
}

}  // namespace gpuyard::api
