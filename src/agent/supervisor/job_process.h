// Starts an attempt's first process: in its cgroup, as its user, in its folder.
#pragma once

#include <sys/types.h>

#include <optional>

#include "agent/record/order.h"
#include "agent/supervisor/account.h"
#include "os/file.h"

namespace gpuyard::agent {

// The descriptors are the reading ends of pipes.
struct JobProcess {
  pid_t pid = 0;
  os::Fd out;
  os::Fd err;
  os::Fd verdict;  // readable once the program has begun, or has failed to
};

// Returns without waiting for the program, whose folder may be on a file server that hangs.
Result<JobProcess> start_job(const Order& order, const Account& account, Cgroup& cgroup);

// Why the program did not begin, with no time filled in; nothing if it began.
std::optional<AttemptEnd> read_verdict(const os::Fd& verdict);

}  // namespace gpuyard::agent
