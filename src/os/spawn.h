// Starts helper programs that run beside this process.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace gpuyard::os {

// Where such a program finds the one descriptor that it is handed.
inline constexpr int handed_descriptor = 3;

// Runs the path `argv[0]` in a session of its own, in the root folder, with default signals and
// /dev/null for its standard streams. It inherits the environment. The caller reaps it.
Result<pid_t> spawn_detached(std::vector<std::string> argv, int handed);

// Runs the path `argv[0]` with this process's streams and environment, and one more `variable`
// (NAME=VALUE). It gets SIGTERM when the calling thread ends, however that happens.
Result<pid_t> spawn_tethered(std::vector<std::string> argv, std::string variable);

// Reaps the child if it has ended. Never waits.
bool has_ended(pid_t child);

// The form that exec takes, valid as long as `strings` is.
std::vector<char*> null_terminated(std::vector<std::string>& strings);

}  // namespace gpuyard::os
