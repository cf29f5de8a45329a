// Keys to the gateway, and the prompts that a team has had logged.
#include <algorithm>

#include "api/route.h"
#include "api/service_records.h"
#include "auth/permissions.h"
#include "auth/tokens.h"
#include "base/text.h"
#include "control/ownership.h"
#include "crypto/secrets.h"

namespace gpuyard::api {
namespace {

constexpr std::size_t id_bytes = 6;
constexpr std::size_t secret_bytes = 20;
constexpr std::int64_t highest_limit = 1'000'000'000'000'000;
constexpr std::int64_t prompts_a_page = 100;  // each may be as large as a request

Status check(const KeyRequest& request) {
  if (request.expires == 0s) return in_field("expires", invalid("must be more than 0s"));
  if (request.note) TRY(in_field("note", check_name(*request.note)));
  const KeyTerms& terms = request.terms;
  for (const auto& [limit, field] : {std::pair{terms.requests_per_minute, "requests_per_minute"},
                                     {terms.tokens_per_minute, "tokens_per_minute"},
                                     {terms.tokens, "tokens"}}) {
    TRY(in_field(field, check_range(limit.value_or(1), 1, highest_limit)));
  }
  return {};
}

Status check_models(const Config& config, const ApiKey& key) {
  std::vector<std::string> open;
  for (const auto& [name, service] : config.services) {
    if (is_open_to(service, key.team)) open.push_back(name);
  }
  for (const std::string& model : key.terms.models) {
    if (std::ranges::count(open, model) > 0) continue;
    return invalid("team {} may use no service {}{}", key.team, quoted(model),
                   did_you_mean(model, open));
  }
  return {};
}

Result<ApiKey> key_for(const Call& call, const KeyRequest& request, const engine::Turn& turn) {
  ApiKey key{.id = crypto::random_hex(id_bytes),
             .team = *TRY(control::in_a_team(call.user, request)).team,
             .note = request.note,
             .terms = request.terms,
             .created_by = call.user.name,
             .created_at = turn.now};
  TRY(turn.state.config->get(Kind::team, key.team));
  TRY(in_field("models", check_models(*turn.state.config, key)));
  if (key.terms.log_prompts) TRY(in_field("log_prompts", auth::require_lead(call.user, key.team)));
  if (request.expires) key.expires_at = turn.now + *request.expires;
  const auto own = TRY(auth::verify_bearer(turn.database, call.token, turn.now));
  if (own.horizon && call.user.role != Role::admin)
    key.expires_at = std::min(key.expires_at.value_or(Time::max()), *own.horizon);
  return key;
}

Answer create(Call& call) {
  const auto request = TRY(call.body<KeyRequest>());
  TRY(check(request));
  const std::string url = call.pool.public_url() + "/v1";
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    const IssuedKey issued{text("{}{}", key_prefix, crypto::random_hex(secret_bytes)), url,
                           TRY(key_for(call, request, turn))};
    TRY(store::insert_key(turn.database, issued.record, crypto::sha256_hex(issued.key)));
    return engine::Done{text("key {} for team {}", issued.record.id, issued.record.team),
                        codec::to_json(issued)};
  });
}

bool may_see(const User& user, const ApiKey& key) {
  return auth::sees_everything(user) || belongs_to(user, key.team);
}

Answer list(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  call.pool.gateway.settle();
  auto keys = TRY(call.pool.store.read([&](store::Database& database) {
    return store::keys_after(database, call.query("after").value_or(""), limit);
  }));
  const auto next = std::ssize(keys) == limit ? std::optional(keys.back().id) : std::nullopt;
  std::erase_if(keys, [&](const ApiKey& key) { return !may_see(call.user, key); });
  return page_response(call, codec::to_json(keys), next);
}

Answer revoke(Call& call) {
  const std::string& id = call.placeholders[0];
  Answer revoked = call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    const auto key = TRY(store::key_with_id(turn.database, id));
    if (!key || !may_see(call.user, *key))
      return fail(Fault::not_found,
                  "your teams have no key with that id; `gpuyard key list` has the ids");
    if (key->created_by != call.user.name) TRY(auth::require_lead(call.user, key->team));
    TRY(store::revoke_key(turn.database, id, turn.now));
    return engine::Done{id, codec::to_json(*TRY(store::key_with_id(turn.database, id)))};
  });
  call.pool.gateway.forget_credentials();
  return revoked;
}

Answer prompts(Call& call) {
  const std::string& team = call.placeholders[0];
  TRY(call.pool.engine.config()->get(Kind::team, team));
  TRY(auth::require_lead(call.user, team));
  const std::int64_t limit = std::min(TRY(call.limit()), prompts_a_page);
  const std::int64_t after = TRY(call.query<std::int64_t>("after", 0));
  call.pool.gateway.settle();
  const auto found = TRY(call.pool.store.read([&](store::Database& database) {
    return store::prompts_after(database, team, after, limit);
  }));
  const bool more = std::ssize(found) == limit;
  return page_response(call, codec::to_json(found),
                       more ? std::optional(std::to_string(found.back().id)) : std::nullopt);
}

}  // namespace

std::vector<Route> key_routes() {
  return {
      {.method = "POST",
       .path = "/api/v1/keys",
       .id = "createKey",
       .summary = "Make a key to the gateway, for one of the caller's teams.",
       .handle = create,
       .request = type_of<KeyRequest>(),
       .response = type_of<IssuedKey>(),
       .status = 201},
      {.method = "GET",
       .path = "/api/v1/keys",
       .id = "listKeys",
       .summary = "The keys of the caller's teams; for admins and auditors, all.",
       .handle = list,
       .paged = true,
       .response = type_of<std::vector<ApiKey>>()},
      {.method = "DELETE",
       .path = "/api/v1/keys/{id}",
       .id = "revokeKey",
       .summary = "Revoke a key at once. For its maker, its team's leads and admins.",
       .handle = revoke,
       .response = type_of<ApiKey>()},
      {.method = "GET",
       .path = "/api/v1/teams/{team}/prompts",
       .id = "listPrompts",
       .summary = "What a team has had logged of its requests. For its leads and admins.",
       .handle = prompts,
       .paged = true,
       .response = type_of<std::vector<store::Prompt>>()},
  };
}

}  // namespace gpuyard::api
