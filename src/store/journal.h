// What is written beside each command: who did it, and the reply to give if it is sent again.
#pragma once

#include <optional>
#include <string>

#include "base/units.h"
#include "store/database.h"

namespace gpuyard::store {

inline constexpr Duration replies_kept_for = 24h;

struct AuditEntry {
  Time at;
  std::int64_t epoch = 0;
  std::string actor;
  std::string source;  // the address that the request came from
  std::string action;
  std::string subject;
};

struct KeptReply {
  std::string request_digest;
  std::string sealed;
};

Status append_to_audit(Database& database, const AuditEntry& entry);
Result<bool> audit_has(Database& database, std::string_view action, std::string_view subject);

Result<std::optional<KeptReply>> kept_reply(Database& database, const std::string& key);
// Also drops a few that are too old, so that they never pile up.
Status keep_reply(Database& database, const std::string& key, const KeptReply& reply, Time now);

}  // namespace gpuyard::store
