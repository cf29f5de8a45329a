#include "auth/tokens.h"

#include "auth/sessions.h"
#include "crypto/secrets.h"

namespace gpuyard::auth {
namespace {

constexpr std::size_t id_bytes = 6;
// So many that a fast digest is enough: there is nothing to guess.
constexpr std::size_t secret_bytes = 20;

}  // namespace

Result<std::string> issue_token(store::Database& database, store::Token& token,
                                std::string_view authority_fingerprint) {
  token.id = crypto::random_hex(id_bytes);
  std::string secret =
      protocol::token_text(token.kind, authority_fingerprint, crypto::random_hex(secret_bytes));
  TRY(store::insert_token(database, token, crypto::sha256_hex(secret)));
  return secret;
}

Result<store::Token> verify_token(store::Database& database, std::string_view token, TokenKind kind,
                                  Time now) {
  const auto found = TRY(store::token_with_digest(database, crypto::sha256_hex(token)));
  const auto refuse = [&](std::string_view problem) {
    return fail(Fault::unauthenticated, "this token {}; an admin makes one with `gpuyard token {}`",
                problem, kind == TokenKind::join ? "join" : "create --user NAME");
  };
  if (!found || found->kind != kind) return refuse(text("is no {} token of this pool", kind));
  if (found->revoked_at) return refuse("was revoked");
  if (found->expires_at && *found->expires_at <= now) return refuse("has expired");
  return *found;
}

Result<Bearer> verify_bearer(store::Database& database, std::string_view secret, Time now) {
  if (is_session_secret(secret)) {
    const store::Session session = TRY(verify_session(database, secret, now));
    return Bearer{session.user, session.expires_at, session.horizon};
  }
  const store::Token token = TRY(verify_token(database, secret, TokenKind::user, now));
  return Bearer{token.subject, token.expires_at, token.expires_at};
}

Result<User> authenticate(store::Database& database, const Config& config, std::string_view token,
                          Time now) {
  const auto user = config.users.find(TRY(verify_bearer(database, token, now)).user);
  if (user == config.users.end()) return fail(Fault::unauthenticated, "this token's user is gone");
  return user->second;
}

}  // namespace gpuyard::auth
