#include "store/serving.h"

#include "codec/json.h"
#include "codec/service_types.h"
#include "store/store.h"

namespace gpuyard::store {
namespace {

Result<std::vector<ApiKey>> read_keys(Database& database, const char* sql, Parameters parameters) {
  std::vector<ApiKey> keys;
  TRY(database.query(sql, parameters, [&](const Row& row) -> Status {
    ApiKey& key = keys.emplace_back(TRY(codec::from_json<ApiKey>(row.bytes(3))));
    key.revoked_at = time_in(row, 4);
    key.tokens_used = row.integer(5);
    return {};
  }));
  return keys;
}

Result<std::optional<ApiKey>> read_key(Database& database, const char* sql, std::string_view by) {
  const auto keys = TRY(read_keys(database, sql, {by}));
  return keys.empty() ? std::nullopt : std::optional(keys.front());
}

}  // namespace

Status save_deployments(Database& database, const control::Changes& changes) {
  for (const auto& [name, deployment] : changes.deployments) {
    TRY(deployment ? database.run("INSERT INTO deployments VALUES ($1, $2, 0) "
                                  "ON CONFLICT (name) DO UPDATE SET body = $2 WHERE body <> $2",
                                  {name, codec::to_json(*deployment)})
                   : database.run("DELETE FROM deployments WHERE name = $1", {name}));
  }
  return {};
}

Result<std::vector<Deployment>> load_deployments(Database& database) {
  std::vector<Deployment> all;
  TRY(database.query("SELECT body FROM deployments", {}, [&](const Row& row) -> Status {
    all.push_back(TRY(codec::from_json<Deployment>(row.bytes(0))));
    return {};
  }));
  return all;
}

Result<ByName<std::int64_t>> tokens_served(Database& database) {
  ByName<std::int64_t> tokens;
  TRY(database.query("SELECT name, tokens FROM deployments", {}, [&](const Row& row) -> Status {
    tokens[row.string(0)] = row.integer(1);
    return {};
  }));
  return tokens;
}

Status insert_key(Database& database, const ApiKey& key, const std::string& digest) {
  return database.run("INSERT INTO keys VALUES ($1, $2, $3, $4, NULL, 0)",
                      {key.id, digest, key.team, codec::to_json(key)});
}

Result<std::optional<ApiKey>> key_with_digest(Database& database, const std::string& digest) {
  return read_key(database, "SELECT * FROM keys WHERE digest = $1", digest);
}

Result<std::optional<ApiKey>> key_with_id(Database& database, const std::string& id) {
  return read_key(database, "SELECT * FROM keys WHERE id = $1", id);
}

Result<std::vector<ApiKey>> keys_after(Database& database, const std::string& id,
                                       std::int64_t limit) {
  return read_keys(database, "SELECT * FROM keys WHERE id > $1 ORDER BY id LIMIT $2", {id, limit});
}

Status revoke_key(Database& database, const std::string& id, Time now) {
  return database.run("UPDATE keys SET revoked_at = $1 WHERE id = $2 AND revoked_at IS NULL",
                      {milliseconds(now), id});
}

Status insert_prompt(Database& database, const Prompt& prompt) {
  return database.run("INSERT INTO prompts VALUES (NULL, $1, $2, $3, $4, $5, $6, $7)",
                      {milliseconds(prompt.at), prompt.team, prompt.user, or_null(prompt.key),
                       prompt.service, prompt.request, prompt.answer});
}

Result<std::vector<Prompt>> prompts_after(Database& database, const std::string& team,
                                          std::int64_t id, std::int64_t limit) {
  std::vector<Prompt> prompts;
  TRY(database.query("SELECT * FROM prompts WHERE team = $1 AND id > $2 ORDER BY id LIMIT $3",
                     {team, id, limit}, [&](const Row& row) -> Status {
                       prompts.push_back(
                           {row.integer(0), *time_in(row, 1), team, row.string(3),
                            row.is_null(4) ? std::nullopt : std::optional(row.string(4)),
                            row.string(5), row.string(6), row.string(7)});
                       return {};
                     }));
  return prompts;
}

Status forget_old_prompts(Database& database, Time now) {
  return database.run("DELETE FROM prompts WHERE at < $1", {milliseconds(now - prompts_are_kept)});
}

Status forget_team(Database& database, const std::string& team, Time now) {
  TRY(database.run("DELETE FROM prompts WHERE team = $1", {team}));
  return database.run("UPDATE keys SET revoked_at = $1 WHERE team = $2 AND revoked_at IS NULL",
                      {milliseconds(now), team});
}

}  // namespace gpuyard::store
