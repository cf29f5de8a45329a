// Tokens for users, and for joining nodes.
#include "auth/tokens.h"

#include "api/route.h"
#include "auth/permissions.h"
#include "base/text.h"

namespace gpuyard::api {
namespace {

constexpr Duration default_join_lifetime = 24h;

bool owns(const User& user, const store::Token& token) {
  return token.kind == TokenKind::user && token.subject == user.name;
}

Status check(const TokenRequest& request) {
  if (request.kind == TokenKind::join && request.user) {
    return in_field("user", invalid("is not for a join token"));
  }
  if (request.kind == TokenKind::user && (request.cluster || request.uses)) {
    return in_field(request.cluster ? "cluster" : "uses", invalid("is only for a join token"));
  }
  if (request.kind == TokenKind::user && request.observe)
    return in_field("observe", invalid("is only for a join token"));
  if (request.expires == 0s) return in_field("expires", invalid("must be more than 0s"));
  if (request.note) TRY(in_field("note", check_name(*request.note)));
  return in_field("uses", check_range(request.uses.value_or(1), 1, 1'000'000));
}

Result<store::Token> token_for(const Call& call, const TokenRequest& request, engine::Turn& turn) {
  const bool join = request.kind == TokenKind::join;
  store::Token token{.kind = request.kind,
                     .subject = join ? request.cluster.value_or(default_name)
                                     : request.user.value_or(call.user.name),
                     .note = request.note,
                     .created_by = call.user.name,
                     .created_at = turn.now,
                     .uses_left = request.uses,
                     .observe = request.observe};
  if (!owns(call.user, token)) TRY(auth::require_admin(call.user));
  TRY(turn.state.config->get(join ? Kind::cluster : Kind::user, token.subject));
  if (request.expires || join)
    token.expires_at = turn.now + request.expires.value_or(default_join_lifetime);

  const auto own = TRY(auth::verify_bearer(turn.database, call.token, turn.now));
  if (own.horizon && call.user.role != Role::admin) {
    token.expires_at = std::min(token.expires_at.value_or(Time::max()), *own.horizon);
  }
  return token;
}

Answer create(Call& call) {
  const auto request = TRY(call.body<TokenRequest>());
  TRY(check(request));
  const std::string url = call.pool.public_url();
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    IssuedToken issued{.url = url, .record = TRY(token_for(call, request, turn))};
    store::Token& token = issued.record;
    issued.token = TRY(auth::issue_token(turn.database, token, call.pool.authority_fingerprint));
    return engine::Done{text("{} token {} for {}", token.kind, token.id, token.subject),
                        codec::to_json(issued)};
  });
}

Answer list(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  auto tokens = TRY(call.pool.store.read([&](store::Database& database) {
    return store::tokens_after(database, call.query("after").value_or(""), limit);
  }));
  const auto next = std::ssize(tokens) == limit ? std::optional(tokens.back().id) : std::nullopt;
  std::erase_if(tokens, [&](const store::Token& token) {
    return !auth::sees_everything(call.user) && !owns(call.user, token);
  });
  return page_response(call, codec::to_json(tokens), next);
}

Answer revoke(Call& call) {
  const std::string& id = call.placeholders[0];
  Answer revoked = call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    const auto token = TRY(store::token_with_id(turn.database, id));
    if (!token || (call.user.role != Role::admin && !owns(call.user, *token))) {
      return fail(Fault::not_found,
                  "you have no token with that id; `gpuyard token list` has the ids");
    }
    TRY(store::revoke_token(turn.database, id, turn.now));
    return engine::Done{id, codec::to_json(*TRY(store::token_with_id(turn.database, id)))};
  });
  call.pool.gateway.forget_credentials();
  return revoked;
}

}  // namespace

std::vector<Route> token_routes() {
  return {
      {.method = "POST",
       .path = "/api/v1/tokens",
       .id = "createToken",
       .summary = "Make a token. Only admins make them for others, or for joining.",
       .handle = create,
       .request = type_of<TokenRequest>(),
       .response = type_of<IssuedToken>(),
       .status = 201},
      {.method = "GET",
       .path = "/api/v1/tokens",
       .id = "listTokens",
       .summary = "The caller's tokens; for admins and auditors, all.",
       .handle = list,
       .paged = true,
       .response = type_of<std::vector<store::Token>>()},
      {.method = "DELETE",
       .path = "/api/v1/tokens/{id}",
       .id = "revokeToken",
       .summary = "Revoke a token at once.",
       .handle = revoke,
       .response = type_of<store::Token>()},
  };
}

}  // namespace gpuyard::api
