// Denies device files to a cgroup of version 2, which takes a BPF program where version 1 has a
// list.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "devices/vendor.h"

namespace gpuyard::agent {

// The filter adds to those of the cgroups above, and goes when the cgroup does.
Status attach_device_filter(const std::string& cgroup,
                            const std::vector<devices::DeviceNumber>& denied);

}  // namespace gpuyard::agent
