// The ledger, and sums over it.
#include "reports/usage.h"

#include <algorithm>

#include "api/route.h"
#include "auth/permissions.h"
#include "base/text.h"
#include "control/metering.h"
#include "store/ledger.h"

namespace gpuyard::api {
namespace {

Result<std::vector<reports::UsageKey>> keys_in(const Call& call) {
  const std::string given = call.query("by").value_or("team,user,model");
  codec::Value words;
  for (const std::string_view word : split(given, ','))
    words.append(codec::Value::of(std::string(word)));
  auto keys = codec::from_value<std::vector<reports::UsageKey>>(words, codec::Reading::strict);
  if (!keys) keys.error().field = "by";
  return keys;
}

Answer usage(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  const std::int64_t skipped = TRY(call.query<std::int64_t>("after", 0));
  const store::Period period{TRY(call.query("from", store::Period{}.from)),
                             TRY(call.query("to", store::Period{}.to))};
  const auto team = call.query("team");
  const auto user = call.query("user");
  reports::Usage sums(TRY(keys_in(call)), period.from, period.to);
  const auto add = [&](std::int64_t /*row*/, const LedgerEntry& entry) {
    const bool wanted = (!team || team == entry.team) && (!user || user == entry.user);
    if (wanted && auth::may_see(call.user, entry.user, entry.team)) sums.add(entry);
  };

  call.pool.gateway.settle();
  // What is owed and what is stored are taken at one moment, so that no second is in both.
  std::vector<LedgerEntry> owed;
  const std::int64_t last_row = TRY(call.pool.engine.run([&](engine::Turn& turn) {
    owed = control::accrued(turn.state, turn.now);
    std::ranges::copy(turn.state.changes.ledger, std::back_inserter(owed));
    return store::last_ledger_row(turn.database);
  }));
  for (const LedgerEntry& entry : owed) add(0, entry);
  TRY(call.pool.store.read([&](store::Database& database) {
    return store::ledger_during(database, period, last_row, add);
  }));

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
       .query = {{"by", "string", "some of team, user, model and cluster, with commas"},
                 {"from", "integer", "Unix seconds"},
                 {"to", "integer", "Unix seconds; this second is not included"},
                 {"team", "string", "only this team's"},
                 {"user", "string", "only this user's"}},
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
