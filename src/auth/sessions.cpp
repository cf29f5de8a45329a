#include "auth/sessions.h"

#include <algorithm>

#include "crypto/secrets.h"

namespace gpuyard::auth {
namespace {

constexpr std::string_view session_prefix = "gpy_session_";
constexpr std::size_t secret_bytes = 20;

Result<std::optional<store::Session>> unexpired(store::Database& database, std::string_view secret,
                                                Time now) {
  auto session = TRY(store::session_with_digest(database, crypto::sha256_hex(secret)));
  if (session && session->expires_at <= now) session.reset();
  return session;
}

}  // namespace

std::string SessionHalves::secret() const {
  return text("{}{}_{}", session_prefix, cookie, key);
}

bool is_session_secret(std::string_view secret) {
  return secret.starts_with(session_prefix);
}

Result<SessionHalves> open_session(store::Database& database, store::Session& session) {
  session.expires_at =
      std::min(session.created_at + session_lifetime, session.horizon.value_or(Time::max()));
  SessionHalves halves{crypto::random_hex(secret_bytes), crypto::random_hex(secret_bytes)};
  TRY(store::insert_session(database, session, crypto::sha256_hex(halves.secret())));
  return halves;
}

Result<store::Session> verify_session(store::Database& database, std::string_view secret,
                                      Time now) {
  const auto session = TRY(unexpired(database, secret, now));
  if (session && session->kind != store::SessionKind::link) return *session;
  return fail(Fault::unauthenticated, "this session has ended; sign in again");
}

Result<std::string> issue_link(store::Database& database, const store::Session& link) {
  std::string secret = crypto::random_hex(secret_bytes);
  TRY(store::insert_session(database, link, crypto::sha256_hex(secret)));
  return secret;
}

Result<store::Session> verify_link(store::Database& database, std::string_view secret, Time now) {
  const auto link = TRY(unexpired(database, secret, now));
  if (link && link->kind == store::SessionKind::link) return *link;
  return fail(
      Fault::unauthenticated,
      "this link has been used or has expired; `gpuyard console` or an admin makes another");
}

Result<store::Session> spend_link(store::Database& database, std::string_view secret, Time now) {
  const store::Session link = TRY(verify_link(database, secret, now));
  TRY(store::end_session(database, crypto::sha256_hex(secret)));
  return store::Session{.kind = store::SessionKind::by_link,
                        .user = link.user,
                        .created_at = now,
                        .horizon = link.horizon};
}

}  // namespace gpuyard::auth
