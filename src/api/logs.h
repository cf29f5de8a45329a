// Attempts' logs in the blob store, one for each member.
#pragma once

#include <string>
#include <vector>

#include "api/followers.h"
#include "api/route.h"

namespace gpuyard::api {

// Whatever a node's own limit is, the server keeps no more of one log.
inline constexpr Bytes max_stored_log = gib(4);

std::string log_key(const AttemptId& attempt, int rank);

// The key of a log that this release can read.
Result<std::string> readable_log(const Services& pool, const AttemptId& attempt, int rank);

struct LogName {
  AttemptId attempt;  // it may be yet to begin
  int rank = 0;
  int ranks = 1;  // that its job has
};

// By the request's job, `attempt` and `rank`, if the caller may read it.
Result<LogName> log_named(const Call& call);

enum class LogForm : std::uint8_t {
  plain,    // the bare output of both streams
  frames,   // as it is stored
  bundled,  // several logs: see protocol/log_bundle.h
};

struct LogRequest {
  AttemptId attempt;
  int first_rank = 0;
  std::vector<std::int64_t> offsets;  // for that rank and those after it; several only if bundled
  bool follow = false;                // wait for the attempt to begin, and to end
  LogForm form = LogForm::plain;
};

Followers::Source log_source(Services& pool, const LogRequest& request);

}  // namespace gpuyard::api
