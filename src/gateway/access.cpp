#include "gateway/access.h"

#include <algorithm>

#include "auth/tokens.h"
#include "base/text.h"
#include "crypto/secrets.h"
#include "os/system.h"
#include "store/serving.h"

namespace gpuyard::gateway {
namespace {

constexpr Duration kept_for = 1min;

tl::unexpected<Complaint> too_fast(std::int64_t limit, std::string_view of_what, double short_by) {
  const Seconds wait = Seconds(1min) * short_by / static_cast<double>(limit);
  return complain({429, "rate_limit_exceeded",
                   text("this key is limited to {} {} a minute", limit, of_what), "",
                   std::chrono::ceil<Duration>(wait) + 1ms});
}

tl::unexpected<Complaint> no_model(const std::string& name) {
  return complain({404, "model_not_found",
                   text("the model {} does not exist, or you have no access to it", quoted(name)),
                   "model"});
}

// The service's own team if the user is in it, and else the first that may use it.
Checked<std::string> payer_among(const User& user, const ServiceSpec& service,
                                 std::string_view chosen) {
  const auto may = [&](const std::string& team) {
    return user.role == Role::admin || is_open_to(service, team);
  };
  if (!chosen.empty() && !belongs_to(user, chosen))
    return complain({403, "forbidden", text("{} is not in team {}", user.name, quoted(chosen))});
  if (!chosen.empty() && may(std::string(chosen))) return std::string(chosen);
  if (chosen.empty() && belongs_to(user, *service.team)) return *service.team;
  const auto first = std::ranges::find_if(user.teams, may);
  if (chosen.empty() && first != user.teams.end()) return *first;
  return no_model(service.name);
}

}  // namespace

Result<Credential> look_up(store::Store& store, const std::string& secret) {
  return store.read([&](store::Database& database) -> Result<Credential> {
    if (!secret.starts_with(key_prefix)) {
      const auto token = auth::verify_bearer(database, secret, os::now());
      if (token) return Credential{.user = token->user, .expires_at = token->expires_at};
      if (secret.starts_with("gpy_") || token.error().fault != Fault::unauthenticated)
        return Failure(token.error());
    }
    const auto key = TRY(store::key_with_digest(database, crypto::sha256_hex(secret)));
    if (key && !key->revoked_at) return Credential{.key = key, .expires_at = key->expires_at};
    return fail(Fault::unauthenticated, "this key {}; `gpuyard key create` makes one",
                key ? "was revoked" : "is not one of this pool's");
  });
}

Allowance::Allowance(const ApiKey& key, Instant now)
    : terms_(key.terms),
      requests_left_(static_cast<double>(terms_.requests_per_minute.value_or(0))),
      tokens_left_(static_cast<double>(terms_.tokens_per_minute.value_or(0))),
      tokens_used_(key.tokens_used),
      filled_at_(now) {}

Checked<void> Allowance::admit(std::int64_t tokens, Instant now) {
  if (terms_.tokens && tokens_used_ >= *terms_.tokens)
    return complain(
        {429, "insufficient_quota", text("this key has used up its {} tokens", *terms_.tokens)});
  const double minutes = Seconds(now - std::exchange(filled_at_, now)) / 1min;
  const auto refill = [&](double& left, std::optional<std::int64_t> limit) {
    const auto most = static_cast<double>(limit.value_or(0));
    left = std::min(left + minutes * most, most);
  };
  refill(requests_left_, terms_.requests_per_minute);
  refill(tokens_left_, terms_.tokens_per_minute);
  if (terms_.requests_per_minute && requests_left_ < 1)
    return too_fast(*terms_.requests_per_minute, "requests", 1 - requests_left_);
  if (terms_.tokens_per_minute && tokens_left_ < 1)
    return too_fast(*terms_.tokens_per_minute, "tokens", 1 - tokens_left_);
  --requests_left_;
  spend(tokens);
  return {};
}

void Allowance::spend(std::int64_t tokens) {
  tokens_left_ -= static_cast<double>(tokens);
  tokens_used_ += tokens;
}

std::shared_ptr<const Credential> Access::known(const std::string& digest) const {
  const auto found = known_.find(digest);
  return found == known_.end() ? nullptr : found->second.credential;
}

void Access::learn(const std::string& digest, std::shared_ptr<const Credential> credential,
                   std::int64_t generation, Instant now) {
  if (generation == generation_) known_[digest] = {std::move(credential), now};
}

void Access::forget() {
  known_.clear();
  ++generation_;
}

void Access::forget_old(Instant now) {
  std::erase_if(known_, [&](const auto& one) { return now - one.second.learned_at > kept_for; });
}

Checked<void> Access::check(const Config& config, const Credential& credential) {
  const char* what = credential.key ? "key" : "token";
  if (credential.expires_at && *credential.expires_at <= os::now())
    return complain({401, "invalid_api_key", text("this {} has expired", what)});
  const auto user = config.users.find(credential.user);
  if (credential.key ? !config.teams.contains(credential.key->team) : user == config.users.end())
    return complain({401, "invalid_api_key", text("this {}'s owner is gone", what)});
  if (!credential.key && user->second.role == Role::auditor)
    return complain({403, "forbidden", "an auditor may look, but not use services"});
  return {};
}

Checked<Pass> Access::pass(const Config& config, const Credential& credential,
                           std::string_view team, const std::string& service, Instant now) {
  const auto found = config.services.find(service);
  if (found == config.services.end()) return no_model(service);
  Pass pass;
  if (const auto& key = credential.key) {
    const auto& models = key->terms.models;
    if (!is_open_to(found->second, key->team) ||
        (!models.empty() && std::ranges::count(models, service) == 0))
      return no_model(service);
    std::shared_ptr<Allowance>& allowance = allowances_[key->id];
    if (!allowance) allowance = std::make_shared<Allowance>(*key, now);
    pass = {{key->created_by, key->team, key->id},
            {key->team},
            key->terms.untrusted,
            key->terms.log_prompts,
            allowance};
  } else {
    const User& user = config.users.at(credential.user);
    auto payer = payer_among(user, found->second, team);
    if (!payer) return complain(payer.error());
    pass = {{user.name, *payer}, user.teams};
    std::ranges::stable_partition(pass.teams,
                                  [&](const std::string& one) { return one == *payer; });
  }
  pass.logs_prompts = pass.logs_prompts || config.teams.at(pass.client.team).log_prompts == true;
  return pass;
}

}  // namespace gpuyard::gateway
