#include "store/tokens.h"

#include "store/store.h"

namespace gpuyard::store {
namespace {

Result<std::vector<Token>> read_tokens(Database& database, const char* sql, Parameters parameters) {
  std::vector<Token> tokens;
  TRY(database.query(sql, parameters, [&](const Row& row) -> Status {
    tokens.push_back({
        .id = row.string(0),
        .kind = row.bytes(2) == to_text(TokenKind::user) ? TokenKind::user : TokenKind::join,
        .subject = row.string(3),
        .note = row.is_null(4) ? std::nullopt : std::optional(row.string(4)),
        .created_by = row.string(5),
        .created_at = *time_in(row, 6),
        .expires_at = time_in(row, 7),
        .uses_left = row.is_null(8) ? std::nullopt : std::optional(row.integer(8)),
        .revoked_at = time_in(row, 9),
        .observe = row.integer(10) != 0,
    });
    return {};
  }));
  return tokens;
}

Result<std::optional<Token>> read_token(Database& database, const char* sql,
                                        const std::string& key) {
  auto tokens = TRY(read_tokens(database, sql, {key}));
  return tokens.empty() ? std::nullopt : std::optional(std::move(tokens.front()));
}

}  // namespace

Status insert_token(Database& database, const Token& token, const std::string& digest) {
  return database.run("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, NULL, $10)",
                      {token.id, digest, to_text(token.kind), token.subject, or_null(token.note),
                       token.created_by, milliseconds(token.created_at),
                       token.expires_at ? Parameter(milliseconds(*token.expires_at)) : nullptr,
                       or_null(token.uses_left), std::int64_t{token.observe}});
}

Result<std::optional<Token>> token_with_digest(Database& database, const std::string& digest) {
  return read_token(database, "SELECT * FROM tokens WHERE digest = $1", digest);
}

Result<std::optional<Token>> token_with_id(Database& database, const std::string& id) {
  return read_token(database, "SELECT * FROM tokens WHERE id = $1", id);
}

Result<std::vector<Token>> tokens_after(Database& database, const std::string& id,
                                        std::int64_t limit) {
  return read_tokens(database, "SELECT * FROM tokens WHERE id > $1 ORDER BY id LIMIT $2",
                     {id, limit});
}

Status spend_token_use(Database& database, const std::string& id) {
  return database.run("UPDATE tokens SET uses_left = uses_left - 1 WHERE id = $1", {id});
}

Status revoke_token(Database& database, const std::string& id, Time now) {
  return database.run("UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL",
                      {id, milliseconds(now)});
}

Status revoke_tokens_for(Database& database, TokenKind kind, const std::string& subject, Time now) {
  return database.run(
      "UPDATE tokens SET revoked_at = $3 WHERE kind = $1 AND subject = $2 AND revoked_at IS NULL",
      {to_text(kind), subject, milliseconds(now)});
}

}  // namespace gpuyard::store
