// serve: a model, or any command, as a service.
#pragma once

#include "os/command_line.h"

namespace gpuyard::cli {

os::Command serve_command();

}  // namespace gpuyard::cli
