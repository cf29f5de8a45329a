// Stored tokens. Only a digest of each is kept.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "protocol/token_text.h"
#include "store/database.h"

namespace gpuyard::store {

struct Token {
  std::string id;  // public
  TokenKind kind = TokenKind::user;
  std::string subject;  // the user, or the cluster that it joins nodes to
  std::optional<std::string> note;
  std::string created_by;
  Time created_at;
  std::optional<Time> expires_at;
  std::optional<std::int64_t> uses_left;
  std::optional<Time> revoked_at;
  bool observe = false;  // its nodes join drained
};

Status insert_token(Database& database, const Token& token, const std::string& digest);
Result<std::optional<Token>> token_with_digest(Database& database, const std::string& digest);
Result<std::optional<Token>> token_with_id(Database& database, const std::string& id);
// In order of id.
Result<std::vector<Token>> tokens_after(Database& database, const std::string& id,
                                        std::int64_t limit);

Status spend_token_use(Database& database, const std::string& id);
Status revoke_token(Database& database, const std::string& id, Time now);
Status revoke_tokens_for(Database& database, TokenKind kind, const std::string& subject, Time now);

}  // namespace gpuyard::store
