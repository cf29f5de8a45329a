#include "store/sessions.h"

#include "codec/json.h"
#include "store/store.h"

namespace gpuyard::store {

Status insert_session(Database& database, const Session& session, const std::string& digest) {
  TRY(database.run("DELETE FROM sessions WHERE expires_at <= $1",
                   {milliseconds(session.created_at)}));
  TRY(database.run(
      "DELETE FROM sessions WHERE user_name = $1 AND kind = $2 AND digest NOT IN (SELECT digest "
      "FROM sessions WHERE user_name = $1 AND kind = $2 ORDER BY created_at DESC LIMIT $3)",
      {session.user, to_text(session.kind), max_sessions - 1}));
  return database.run("INSERT INTO sessions VALUES ($1, $2, $3, $4, $5, $6)",
                      {digest, to_text(session.kind), session.user,
                       milliseconds(session.created_at), milliseconds(session.expires_at),
                       session.horizon ? Parameter(milliseconds(*session.horizon)) : nullptr});
}

Result<std::optional<Session>> session_with_digest(Database& database, const std::string& digest) {
  std::optional<Session> found;
  TRY(database.query(
      "SELECT kind, user_name, created_at, expires_at, horizon FROM sessions WHERE digest = $1",
      {digest}, [&](const Row& row) -> Status {
        const auto kind = TRY(codec::from_value<SessionKind>(codec::Value::of(row.string(0)),
                                                             codec::Reading::lenient));
        found = {kind, row.string(1), *time_in(row, 2), *time_in(row, 3), time_in(row, 4)};
        return {};
      }));
  return found;
}

Status end_session(Database& database, const std::string& digest) {
  return database.run("DELETE FROM sessions WHERE digest = $1", {digest});
}

Result<std::optional<std::string>> password_hash_of(Database& database, const std::string& user) {
  std::optional<std::string> hash;
  TRY(database.query("SELECT hash FROM passwords WHERE user_name = $1", {user},
                     [&](const Row& row) -> Status {
                       hash = row.string(0);
                       return {};
                     }));
  return hash;
}

Status replace_password(Database& database, const std::string& user,
                        const std::optional<std::string>& hash, const std::string& spared) {
  TRY(database.run("DELETE FROM sessions WHERE user_name = $1 AND digest <> $2", {user, spared}));
  TRY(database.run("DELETE FROM passwords WHERE user_name = $1", {user}));
  return hash ? database.run("INSERT INTO passwords VALUES ($1, $2)", {user, *hash}) : Status();
}

}  // namespace gpuyard::store
