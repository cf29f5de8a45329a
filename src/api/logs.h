// Attempts' logs in the blob store.
#pragma once

#include <string>

#include "api/followers.h"
#include "api/services.h"

namespace gpuyard::api {

// Whatever a node's own limit is, the server keeps no more of one attempt.
inline constexpr Bytes max_stored_log = gib(4);

std::string log_key(const AttemptId& attempt);

struct LogRequest {
  AttemptId attempt;
  std::int64_t offset = 0;
  bool follow = false;  // wait for the attempt to begin, and to end
  bool frames = false;  // else the bare output of both streams
};

Followers::Source log_source(Services& pool, const LogRequest& request);

}  // namespace gpuyard::api
