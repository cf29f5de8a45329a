// Stored deployments, keys and logged prompts. Only a digest of each key is kept.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/changes.h"
#include "model/api_key.h"
#include "store/database.h"

namespace gpuyard::store {

Status save_deployments(Database& database, const control::Changes& changes);
Result<std::vector<Deployment>> load_deployments(Database& database);
// Since each service was made.
Result<ByName<std::int64_t>> tokens_served(Database& database);

Status insert_key(Database& database, const ApiKey& key, const std::string& digest);
Result<std::optional<ApiKey>> key_with_digest(Database& database, const std::string& digest);
Result<std::optional<ApiKey>> key_with_id(Database& database, const std::string& id);
// In order of id.
Result<std::vector<ApiKey>> keys_after(Database& database, const std::string& id,
                                       std::int64_t limit);
Status revoke_key(Database& database, const std::string& id, Time now);

inline constexpr Duration prompts_are_kept = 30 * 24h;

struct Prompt {
  std::int64_t id = 0;
  Time at;
  std::string team;
  std::string user;
  std::optional<std::string> key;
  std::string service;
  std::string request;  // as the client sent it
  std::string answer;   // its text
};

Status insert_prompt(Database& database, const Prompt& prompt);
Result<std::vector<Prompt>> prompts_after(Database& database, const std::string& team,
                                          std::int64_t id, std::int64_t limit);
Status forget_old_prompts(Database& database, Time now);

// So that a later team of that name inherits no keys and no prompts.
Status forget_team(Database& database, const std::string& team, Time now);

}  // namespace gpuyard::store
