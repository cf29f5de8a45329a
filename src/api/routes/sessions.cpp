// Signing in to the console and out of it, links and passwords.
#include "auth/sessions.h"

#include "api/cookies.h"
#include "api/route.h"
#include "api/session_messages.h"
#include "auth/doorman.h"
#include "auth/permissions.h"
#include "auth/tokens.h"
#include "base/text.h"
#include "base/version.h"
#include "crypto/secrets.h"
#include "os/system.h"

namespace gpuyard::api {
namespace {

using store::SessionKind;

// Whoever has forgotten a password asks for a link, and has so long to set another.
constexpr Duration link_stands_for_password = 15min;

net::Response too_soon(Duration wait) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(wait);
  const protocol::ErrorBody body{
      {.code = "throttled",
       .message = text("too many wrong passwords; try again in {}", duration_text(seconds))}};
  net::Response response = json_response(codec::to_json(body), 429);
  response.headers["retry-after"] = std::to_string(seconds.count());
  return response;
}

Result<std::optional<std::string>> stored_hash(const Call& call, const std::string& user) {
  return call.pool.store.read(
      [&](store::Database& database) { return store::password_hash_of(database, user); });
}

// Never under an Idempotency-Key, which would keep a quick digest of the password.
Result<std::string> once(const Call& call, const std::string& actor,
                         const std::function<Result<engine::Done>(engine::Turn&)>& change) {
  return engine::run_command(
      call.pool.engine, {actor, call.request.peer_address, std::string(call.route.id)}, change);
}

Answer begin_session(const Call& call, const std::string& user,
                     const std::function<Result<store::Session>(engine::Turn&)>& admit) {
  std::string cookie;
  net::Response response = json_response(
      TRY(once(call, user,
               [&](engine::Turn& turn) -> Result<engine::Done> {
                 store::Session session = TRY(admit(turn));
                 const auto halves = TRY(auth::open_session(turn.database, session));
                 cookie = session_cookie(call.pool, halves.cookie, session.expires_at - turn.now);
                 return engine::Done{
                     text("{} {}", session.user, session.kind),
                     codec::to_json(OpenedSession{halves.key, session.user, session.expires_at})};
               })),
      call.route.status);
  response.headers["set-cookie"] = cookie;
  return response;
}

Answer sign_in_by_password(const Call& call, const std::string& user, const std::string& password) {
  const auto wrong = [] {
    return fail(Fault::unauthenticated, "the name or the password is wrong");
  };
  const auto hash = TRY(stored_hash(call, user));
  const auto verdict =
      TRY(call.pool.doorman->check(user, call.request.peer_address, hash, password));
  if (verdict.wait) return too_soon(*verdict.wait);
  if (!verdict.right) return wrong();
  return begin_session(call, user, [&](engine::Turn& turn) -> Result<store::Session> {
    // It may have been taken away while it was being checked.
    if (TRY(store::password_hash_of(turn.database, user)) != hash) return wrong();
    return store::Session{SessionKind::by_password, user, turn.now};
  });
}

Answer sign_in(Call& call) {
  TRY(require_own_page(call.request));
  const auto request = TRY(call.body<SignIn>());
  if (request.user && request.password && !request.link)
    return sign_in_by_password(call, std::string(trimmed(*request.user)), *request.password);
  if (request.user || request.password || !request.link)
    return invalid("give either a user and a password, or a link");
  // So that a stranger's guess never reaches the engine.
  const std::string user = TRY(call.pool.store.read([&](store::Database& database) {
                             return auth::verify_link(database, *request.link, os::now());
                           })).user;
  return begin_session(call, user, [&](engine::Turn& turn) {
    return auth::spend_link(turn.database, *request.link, turn.now);
  });
}

Result<Account> account_of(const Call& call, const User& user, store::Database& database,
                           Time now) {
  Account account{.user = user.name,
                  .role = user.role,
                  .teams = user.teams,
                  .unix_account = user.unix_account,
                  .has_password = TRY(store::password_hash_of(database, user.name)).has_value(),
                  .currency = call.pool.engine.config()->pool.currency,
                  .version = std::string(version())};
  if (account.has_password && auth::is_session_secret(call.token)) {
    const store::Session session = TRY(auth::verify_session(database, call.token, now));
    account.must_give_password =
        session.kind != SessionKind::by_link || now - session.created_at > link_stands_for_password;
  }
  return account;
}

Result<Account> own_account(const Call& call) {
  return call.pool.store.read(
      [&](store::Database& database) { return account_of(call, call.user, database, os::now()); });
}

Answer show_account(Call& call) {
  return answer(TRY(own_account(call)));
}

Answer sign_out(Call& call) {
  if (!auth::is_session_secret(call.token))
    return invalid("this is a token and no session; `gpuyard token revoke` ends it");
  const Account account = TRY(own_account(call));
  net::Response response =
      json_response(TRY(once(call, call.user.name, [&](engine::Turn& turn) -> Result<engine::Done> {
        TRY(store::end_session(turn.database, crypto::sha256_hex(call.token)));
        return engine::Done{call.user.name, codec::to_json(account)};
      })));
  call.pool.gateway.forget_credentials();
  response.headers["set-cookie"] = session_cookie(call.pool, "", 0s);
  return response;
}

// An admin's own expiry binds nothing, as with tokens.
Result<std::optional<Time>> horizon_of(const Call& call, const engine::Turn& turn) {
  const auto horizon = TRY(auth::verify_bearer(turn.database, call.token, turn.now)).horizon;
  return call.user.role == Role::admin ? std::nullopt : horizon;
}

Answer make_link(Call& call) {
  const auto request = TRY(call.body<LinkRequest>());
  const std::string user = request.user.value_or(call.user.name);
  if (user != call.user.name) TRY(auth::require_admin(call.user));
  if (request.expires == 0s || request.expires > auth::session_lifetime) {
    return in_field("expires", invalid("must be more than 0s, and {} at most",
                                       duration_text(auth::session_lifetime)));
  }
  const std::string server = call.pool.public_url();
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    TRY(in_field("user", turn.state.config->get(Kind::user, user)));
    const auto horizon = TRY(horizon_of(call, turn));
    const Time end = std::min(turn.now + request.expires, horizon.value_or(Time::max()));
    const std::string path =
        "/#/link/" +
        TRY(auth::issue_link(turn.database, {SessionKind::link, user, turn.now, end, horizon}));
    return engine::Done{user, codec::to_json(IssuedLink{server + path, path, user, end})};
  });
}

Answer set_password(Call& call) {
  const auto request = TRY(call.body<PasswordChange>());
  const std::string& user = call.user.name;
  if (TRY(own_account(call)).must_give_password) {
    const auto verdict =
        TRY(call.pool.doorman->check(user, call.request.peer_address, TRY(stored_hash(call, user)),
                                     request.current.value_or("")));
    if (verdict.wait) return too_soon(*verdict.wait);
    if (!verdict.right) return in_field("current", invalid("is not your password"));
  }
  const std::string hash = TRY(call.pool.doorman->hash(user, request.password));
  std::string reply = TRY(once(call, user, [&](engine::Turn& turn) -> Result<engine::Done> {
    if (TRY(horizon_of(call, turn))) {
      return fail(
          Fault::forbidden,
          "your access expires, and a password would not; ask an admin for a link to the console");
    }
    TRY(store::replace_password(turn.database, user, hash, crypto::sha256_hex(call.token)));
    return engine::Done{user,
                        codec::to_json(TRY(account_of(call, call.user, turn.database, turn.now)))};
  }));
  call.pool.gateway.forget_credentials();
  return json_response(std::move(reply));
}

Answer remove_password(Call& call) {
  Answer removed = call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    const auto user = std::get<User>(TRY(turn.state.config->get(Kind::user, call.placeholders[0])));
    TRY(store::replace_password(turn.database, user.name, std::nullopt));
    return engine::Done{user.name,
                        codec::to_json(TRY(account_of(call, user, turn.database, turn.now)))};
  });
  call.pool.gateway.forget_credentials();
  return removed;
}

}  // namespace

std::vector<Route> session_routes() {
  return {
      {.method = "POST",
       .path = "/api/v1/session",
       .id = "signIn",
       .summary =
           "Trade a password or a link for a session: a cookie, and the key that goes with it.",
       .audience = Audience::anyone,
       .handle = sign_in,
       .request = type_of<SignIn>(),
       .response = type_of<OpenedSession>(),
       .status = 201},
      {.method = "DELETE",
       .path = "/api/v1/session",
       .id = "signOut",
       .summary = "End the caller's session.",
       .handle = sign_out,
       .response = type_of<Account>()},
      {.method = "GET",
       .path = "/api/v1/account",
       .id = "getAccount",
       .summary = "Who the caller is.",
       .handle = show_account,
       .response = type_of<Account>()},
      {.method = "POST",
       .path = "/api/v1/sign-in-links",
       .id = "createSignInLink",
       .summary = "Make a link that opens the console once. Only admins make them for others.",
       .handle = make_link,
       .request = type_of<LinkRequest>(),
       .response = type_of<IssuedLink>(),
       .status = 201},
      {.method = "PUT",
       .path = "/api/v1/password",
       .id = "setPassword",
       .summary = "Set the caller's password, and end the caller's other sessions.",
       .handle = set_password,
       .request = type_of<PasswordChange>(),
       .response = type_of<Account>()},
      {.method = "DELETE",
       .path = "/api/v1/users/{name}/password",
       .id = "removePassword",
       .summary = "Take away a user's password, sessions and links. Tokens stay.",
       .audience = Audience::admins,
       .handle = remove_password,
       .response = type_of<Account>()},
  };
}

}  // namespace gpuyard::api
