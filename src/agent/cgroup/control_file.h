// Reading and writing the files through which the kernel's cgroups are controlled.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gpuyard::agent {

Status write_control(const std::string& folder, std::string_view file, std::string_view value);
// Without its last newline. Empty if it cannot be read.
std::string read_control(const std::string& folder, std::string_view file);
// The positive number that `input` begins with; nothing for "max" and "-1".
std::optional<std::int64_t> leading_number(std::string_view input);
// Those in the cgroup itself, not in the ones below it.
std::set<pid_t> processes_in(const std::string& folder);

}  // namespace gpuyard::agent
