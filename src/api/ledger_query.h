// The part of the ledger that a request asks for, and that its caller may see.
#pragma once

#include <functional>
#include <vector>

#include "api/route.h"
#include "reports/usage.h"
#include "store/ledger.h"

namespace gpuyard::api {

std::vector<QueryParameter> ledger_parameters();

Result<std::vector<reports::UsageKey>> usage_keys_in(const Call& call);
Result<store::Period> period_in(const Call& call);

// Whether a user's use in a team is asked for, and may be seen.
struct Wanted {
  const Call& call;
  std::optional<std::string> team = call.query("team");
  std::optional<std::string> user = call.query("user");

  bool operator()(const std::string& of_user, const std::string& of_team) const;
};

// Both are of one moment, so that no second is in both.
struct Books {
  std::vector<LedgerEntry> owed;
  std::int64_t last_row = 0;  // that is stored
};
Result<Books> books_now(const Call& call);

// In one pass, with what running attempts owe, of the request's `team` and `user`. Some entries may
// lie outside the period.
Status for_each_entry(const Call& call, store::Period period,
                      const std::function<void(const LedgerEntry&)>& each);

}  // namespace gpuyard::api
