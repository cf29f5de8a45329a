// Tokens on their way into the ledger, and prompts into their log.
#pragma once

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "gateway/backend.h"
#include "gateway/transcript.h"
#include "store/serving.h"

namespace gpuyard::gateway {

// Safe to use from any thread.
class Meter {
 public:
  explicit Meter(engine::Engine& engine) : engine_(engine) {}

  void record(const Client& client, const ServiceSpec& service, const Backend& by, Tokens tokens);
  void log(store::Prompt prompt);

  bool has_anything() const;
  // Returns once all that was recorded before is committed. If that fails, it is kept for the next.
  void settle();

 private:
  // The team, user, key, service, replica, prices, and whether the counts are estimates.
  using Heading = std::tuple<std::string, std::string, std::optional<std::string>, std::string,
                             AttemptId, TokenPrices, bool>;
  using Tallies = std::map<Heading, LedgerEntry, std::less<>>;
  // Millionths of a millionth that a team owes for a service, beyond what it has been charged.
  using Remainders = std::map<std::pair<std::string, std::string>, std::int64_t>;

  engine::Engine& engine_;
  mutable std::mutex mutex_;
  Tallies tallies_;
  std::vector<store::Prompt> prompts_;
  std::size_t prompt_bytes_ = 0;

  std::mutex settling_;
  Remainders remainders_;  // guarded by that
};

}  // namespace gpuyard::gateway
