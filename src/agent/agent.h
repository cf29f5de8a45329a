// The agent's own thread: it carries out the server's orders and reports what becomes of them.
#pragma once

#include "agent/settings.h"
#include "base/result.h"

namespace gpuyard::agent {

// Takes over the process, and exits it with 0 at SIGTERM or SIGINT. Jobs carry on without it.
// Returns only why it cannot go on.
Failure run_agent(const Settings& settings);

}  // namespace gpuyard::agent
