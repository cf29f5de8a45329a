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

bool Wanted::operator()(const std::string& of_user, const std::string& of_team) const {
  return (!team || team == of_team) && (!user || user == of_user) &&
         auth::may_see(call.user, of_user, of_team);
}

Result<Books> books_now(const Call& call) {
  call.pool.gateway.settle();
  return call.pool.engine.run([&](engine::Turn& turn) -> Result<Books> {
    const std::int64_t last_row = TRY(store::last_ledger_row(turn.database));
    Books books{control::accrued(turn.state, turn.now), last_row};
    std::ranges::copy(turn.state.changes.ledger, std::back_inserter(books.owed));
    return books;
  });
}

Status for_each_entry(const Call& call, store::Period period,
                      const std::function<void(const LedgerEntry&)>& each) {
  const Wanted wanted{call};
  const auto add = [&](std::int64_t /*row*/, const LedgerEntry& entry) {
    if (wanted(entry.user, entry.team)) each(entry);
  };
  const Books books = TRY(books_now(call));
  for (const LedgerEntry& entry : books.owed) add(0, entry);
  return call.pool.store.read([&](store::Database& database) {
    return store::ledger_during(database, period, books.last_row, add);
  });
}

}  // namespace gpuyard::api
