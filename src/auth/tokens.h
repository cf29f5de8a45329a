// Making tokens, and telling whose one is.
#pragma once

#include <string>
#include <string_view>

#include "model/config.h"
#include "store/tokens.h"

namespace gpuyard::auth {

// Gives the token its id and stores its digest. Returns its text, which is kept nowhere.
Result<std::string> issue_token(store::Database& database, store::Token& token,
                                std::string_view authority_fingerprint);

// Fault::unauthenticated unless it is of this kind, and neither expired nor revoked.
Result<store::Token> verify_token(store::Database& database, std::string_view token, TokenKind kind,
                                  Time now);

// What a user's token, or the secret of a session in the console, stands for.
struct Bearer {
  std::string user;
  std::optional<Time> expires_at;
  // Nothing that it makes may outlast this. Else a token that an admin gave out for a week could
  // make itself one for ever.
  std::optional<Time> horizon;
};

Result<Bearer> verify_bearer(store::Database& database, std::string_view secret, Time now);

Result<User> authenticate(store::Database& database, const Config& config, std::string_view token,
                          Time now);

}  // namespace gpuyard::auth
