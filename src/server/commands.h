// The commands that need the server's libraries. `gpuyard` hands them on to gpuyard-server.
#pragma once

#include "os/command_line.h"

namespace gpuyard::server {

os::Command up_command();
os::Command server_command();
os::Command sim_command();

}  // namespace gpuyard::server
