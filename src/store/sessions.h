// Stored passwords, and sessions in the console. Only a digest of each session's secret is kept.
#pragma once

#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/units.h"
#include "store/database.h"

namespace gpuyard::store {

enum class SessionKind : std::uint8_t { link, by_link, by_password };  // a link is yet to be opened
constexpr auto names_of(SessionKind /*unused*/) {
  return names("link", "by_link", "by_password");
}

struct Session {
  SessionKind kind = SessionKind::link;
  std::string user;
  Time created_at;
  Time expires_at;
  std::optional<Time> horizon;  // as in auth::Bearer
};

inline constexpr std::int64_t max_sessions = 20;  // of each kind, for one user

// Makes room, by removing all that have expired and the user's oldest.
Status insert_session(Database& database, const Session& session, const std::string& digest);
Result<std::optional<Session>> session_with_digest(Database& database, const std::string& digest);
Status end_session(Database& database, const std::string& digest);

Result<std::optional<std::string>> password_hash_of(Database& database, const std::string& user);
// Ends the user's sessions and links, but for the one with the digest `spared`.
Status replace_password(Database& database, const std::string& user,
                        const std::optional<std::string>& hash, const std::string& spared = {});

}  // namespace gpuyard::store
