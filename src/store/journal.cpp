#include "store/journal.h"

#include "store/store.h"

namespace gpuyard::store {

Status append_to_audit(Database& database, const AuditEntry& entry) {
  return database.run(
      "INSERT INTO audit (at, epoch, actor, source, action, subject) VALUES ($1, $2, $3, $4, $5, "
      "$6)",
      {milliseconds(entry.at), entry.epoch, entry.actor, entry.source, entry.action,
       entry.subject});
}

Result<bool> audit_has(Database& database, std::string_view action, std::string_view subject) {
  return TRY(database.integer("SELECT 1 FROM audit WHERE action = $1 AND subject = $2 LIMIT 1",
                              {action, subject}))
      .has_value();
}

Result<std::optional<KeptReply>> kept_reply(Database& database, const std::string& key) {
  std::optional<KeptReply> reply;
  TRY(database.query("SELECT request_digest, sealed FROM replies WHERE key = $1", {key},
                     [&](const Row& row) -> Status {
                       reply = {row.string(0), row.string(1)};
                       return {};
                     }));
  return reply;
}

Status keep_reply(Database& database, const std::string& key, const KeptReply& reply, Time now) {
  TRY(database.run(
      "DELETE FROM replies WHERE id IN (SELECT id FROM replies ORDER BY id LIMIT 2) AND at < $1",
      {milliseconds(now - replies_kept_for)}));
  return database.run(
      "INSERT INTO replies (key, at, request_digest, sealed) VALUES ($1, $2, $3, CAST($4 AS BLOB))",
      {key, milliseconds(now), reply.request_digest, reply.sealed});
}

}  // namespace gpuyard::store
