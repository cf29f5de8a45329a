#include "api/ledger_query.h"

#include <algorithm>

#include "auth/permissions.h"
#include "base/text.h"
#include "control/metering.h"

namespace gpuyard::api {

std::vector<QueryParameter> ledger_parameters() {
  return {{"by", "string", "some of team, user, model and cluster, with commas"},
          {"from", "integer", "Unix seconds"},
          {"to", "integer", "Unix seconds; this second is not included"},
          {"team", "string", "only this team's"},
          {"user", "string", "only this user's"}};
}

Result<std::vector<reports::UsageKey>> usage_keys_in(const Call& call) {
  const std::string given = call.query("by").value_or("team,user,model");
  codec::Value words;
  for (const std::string_view word : split(given, ','))
    words.append(codec::Value::of(std::string(word)));
  auto keys = codec::from_value<std::vector<reports::UsageKey>>(words, codec::Reading::strict);
  if (!keys) keys.error().field = "by";
  return keys;
}

Result<store::Period> period_in(const Call& call) {
  return store::Period{TRY(call.query("from", store::Period{}.from)),
                       TRY(call.query("to", store::Period{}.to))};
}

Status for_each_entry(const Call& call, store::Period period,
                      const std::function<void(const LedgerEntry&)>& each) {
  const auto team = call.query("team");
  const auto user = call.query("user");
  const auto add = [&](std::int64_t /*row*/, const LedgerEntry& entry) {
    const bool wanted = (!team || team == entry.team) && (!user || user == entry.user);
    if (wanted && auth::may_see(call.user, entry.user, entry.team)) each(entry);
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
  return call.pool.store.read([&](store::Database& database) {
    return store::ledger_during(database, period, last_row, add);
  });
}

}  // namespace gpuyard::api
