// A key to the gateway, which belongs to a team and opens nothing else.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace gpuyard {

inline constexpr std::string_view key_prefix = "sk-gpy-";

struct KeyTerms {
  std::vector<std::string> models;  // empty for all that its team may use
  std::optional<std::int64_t> requests_per_minute;
  std::optional<std::int64_t> tokens_per_minute;
  std::optional<std::int64_t> tokens;  // in all
  bool untrusted = false;              // replicas on cafe and pc supply may answer it
  bool log_prompts = false;
};

struct ApiKey {
  std::string id;  // public
  std::string team;
  std::optional<std::string> note;
  KeyTerms terms;
  std::string created_by;
  Time created_at;
  std::optional<Time> expires_at;
  std::optional<Time> revoked_at;
  std::int64_t tokens_used = 0;
};

}  // namespace gpuyard
