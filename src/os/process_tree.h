// The machine's living processes, as /proc shows them at one moment.
#pragma once

#include <sys/types.h>

#include <set>
#include <string_view>

namespace gpuyard::os {

// The children of any of `ancestors`, their children, and so on.
std::set<pid_t> descendants_of(const std::set<pid_t>& ancestors);

// Those that were started with `entry`, as in "NAME=value", in their environment.
std::set<pid_t> processes_with_variable(std::string_view entry);

}  // namespace gpuyard::os
