// Who is asking, whether they may use a service, and how much of it.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "gateway/errors.h"
#include "gateway/statistics.h"
#include "model/api_key.h"

namespace gpuyard::gateway {

// What a bearer's secret was found to be.
struct Credential {
  std::optional<ApiKey> key;
  std::string user;  // of a token
  std::optional<Time> expires_at;
};

// Blocks.
Result<Credential> look_up(store::Store& store, const std::string& secret);

// What is left of one key's limits. A minute's worth may be used at once.
class Allowance {
 public:
  Allowance(const ApiKey& key, Instant now);

  bool counts_tokens() const { return terms_.tokens || terms_.tokens_per_minute; }
  // Counts a request, and sets the tokens of its prompt aside.
  Checked<void> admit(std::int64_t tokens, Instant now);
  // Less than 0 for what was set aside and not used.
  void spend(std::int64_t tokens);

 private:
  KeyTerms terms_;
  double requests_left_;
  double tokens_left_;
  std::int64_t tokens_used_;
  Instant filled_at_;
};

// A caller's leave to use one service.
struct Pass {
  Client client;
  std::vector<std::string> teams;  // whose knowledge it may read
  bool untrusted = false;
  bool logs_prompts = false;
  std::shared_ptr<Allowance> allowance;  // of a key
};

// For the gateway's thread.
class Access {
 public:
  // None if it must be looked up. What was found before `forget` is not taken after it.
  std::shared_ptr<const Credential> known(const std::string& digest) const;
  void learn(const std::string& digest, std::shared_ptr<const Credential> credential,
             std::int64_t generation, Instant now);
  std::int64_t generation() const { return generation_; }
  void forget();
  void forget_old(Instant now);

  static Checked<void> check(const Config& config, const Credential& credential);
  // For a credential that has passed `check`. `team` is the one that a user chose to pay. A service
  // that is closed to the caller is one that does not exist.
  Checked<Pass> pass(const Config& config, const Credential& credential, std::string_view team,
                     const std::string& service, Instant now);

 private:
  struct Entry {
    std::shared_ptr<const Credential> credential;
    Instant learned_at;
  };

  std::unordered_map<std::string, Entry> known_;  // by digest
  std::int64_t generation_ = 0;
  std::unordered_map<std::string, std::shared_ptr<Allowance>> allowances_;  // by key
};

}  // namespace gpuyard::gateway
