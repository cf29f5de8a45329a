// A change that somebody asks for. Its audit row and its reply share the change's commit.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/engine.h"

namespace gpuyard::engine {

// What makes a request safe to send again.
struct Retry {
  std::string key;
  std::string request_digest;
  std::string secret;  // the sender's own; it seals the kept reply, which may hold a new token
};

struct Intent {
  std::string actor;
  std::string source;
  std::string action;
  std::optional<Retry> retry;
};

struct Done {
  std::string subject;  // for the audit row
  std::string reply;
};

// `change` must leave everything as it was if it fails. It is not run for a key that has been seen.
Result<std::string> run_command(Engine& engine, const Intent& intent,
                                const std::function<Result<Done>(Turn&)>& change);

}  // namespace gpuyard::engine
