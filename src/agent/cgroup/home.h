// Finds the agent's own cgroup, readies it to hold those of attempts, and tries what it can limit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/cgroup/cgroup.h"
#include "base/units.h"

namespace gpuyard::agent {

// Where a process's cgroups are, from the text of its `mountinfo` and `cgroup` files in /proc.
// Version 2 is chosen only if no controller that we use is mounted as version 1.
CgroupFolders locate_cgroups(std::string_view mountinfo, std::string_view membership);
CgroupFolders own_cgroups();

// What a cgroup and those above it allow, as when the agent runs in a container.
struct Ceiling {
  std::optional<Bytes> memory;
  std::optional<Cpus> cpus;
};
Ceiling ceiling_of(const CgroupFolders& own);

// Keeps the folders below which a trial cgroup took its limit. Version 2 lets a cgroup either hold
// processes or pass limits down, so there the processes move into a leaf, "gpuyard-services".
CgroupFolders prepare_home(CgroupFolders own);

}  // namespace gpuyard::agent
