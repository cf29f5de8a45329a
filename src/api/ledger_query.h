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

// In one pass, with what running attempts owe, of the request's `team` and `user`. Some entries may
// lie outside the period.
Status for_each_entry(const Call& call, store::Period period,
                      const std::function<void(const LedgerEntry&)>& each);

}  // namespace gpuyard::api
