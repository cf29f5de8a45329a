// How to start the shell of whichever account a job runs as.
#pragma once

#include <string>
#include <vector>

namespace gpuyard::protocol {

std::vector<std::string> shell_command(const std::vector<std::string>& shell_arguments);

}  // namespace gpuyard::protocol
