// Sessions in the console, and the links that open them.
//
// A session's secret is in two halves, and a request needs both. Scripts cannot read the cookie.
// Other sites cannot read the key, which stops forged requests; nor can other ports of the same
// host, to which a browser does send the cookie, and where a job may be listening.
#pragma once

#include <string>
#include <string_view>

#include "store/sessions.h"

namespace gpuyard::auth {

inline constexpr Duration session_lifetime = 7 * 24h;

struct SessionHalves {
  std::string cookie;
  std::string key;

  std::string secret() const;  // which stands wherever a user's token does
};

bool is_session_secret(std::string_view secret);

// Fills in the session's end.
Result<SessionHalves> open_session(store::Database& database, store::Session& session);
Result<store::Session> verify_session(store::Database& database, std::string_view secret, Time now);

// Gives the link's secret, which is kept nowhere.
Result<std::string> issue_link(store::Database& database, const store::Session& link);
Result<store::Session> verify_link(store::Database& database, std::string_view secret, Time now);
// Uses the link up, and gives the session that it stands for.
Result<store::Session> spend_link(store::Database& database, std::string_view secret, Time now);

}  // namespace gpuyard::auth
