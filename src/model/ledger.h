// The ledger: who held what share of which card, from when to when, at what price; and
// who had how many tokens.
#pragma once

#include <string>
#include <vector>

#include "model/job.h"

namespace gpuyard {

// What one caller had from one replica within a second or so.
struct TokenUse {
  std::string service;
  std::optional<std::string> key;  // its id; none for a user's own token
  std::int64_t requests = 0;
  std::int64_t input = 0;
  std::int64_t output = 0;
  bool estimated = false;  // the engine gave no count for the whole of these requests
  TokenPrices prices;
};

struct LedgerEntry {
  AttemptId attempt;
  std::string user;
  std::string team;
  std::string cluster;
  std::string node;
  Holding card;
  std::int64_t from = 0;  // whole Unix seconds; `to` itself is not included
  std::int64_t to = 0;
  Money amount;
  std::optional<Transfer> egress;  // then it is for no card, and `from` is `to`
  std::optional<TokenUse> tokens;  // likewise
};

// What `seconds` of a holding cost from the Unix second `from`, to the nearest millionth.
Money charge(const Holding& card, std::int64_t seconds, const std::optional<Tariff>& tariff = {},
             std::int64_t from = 0);

// The seconds that a member is charged for: to its end, or else to `until`.
std::int64_t charged_seconds(const Part& part, Time until);
// Those of the member that has most.
std::int64_t charged_seconds(const Attempt& attempt, Time until);
Money cost_of(const Attempt& attempt, Time until);
// With its egress.
Money cost_of(const Job& job, Time until);

// The entries for a member's charged seconds that the ledger does not hold yet. However an attempt
// is cut into entries, they add up to exactly its cost. Each has one price, so none spans two
// periods.
std::vector<LedgerEntry> unbilled(const Job& job, const Attempt& attempt, std::size_t rank,
                                  Time until);

}  // namespace gpuyard
