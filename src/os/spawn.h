// Starts helper programs that owe nothing to this process and may outlive it.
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

// Reaps the child if it has ended. Never waits.
bool has_ended(pid_t child);

// The form that exec takes, valid as long as `strings` is.
std::vector<char*> null_terminated(std::vector<std::string>& strings);

}  // namespace gpuyard::os
