// The `probe` command: this machine's cards, or those in saved output of a vendor's tool.
#pragma once

#include "os/command_line.h"

namespace gpuyard::devices {

os::Command probe_command();

}  // namespace gpuyard::devices
