// The cgroup of one attempt, in either version of the kernel's interface.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "devices/vendor.h"

namespace gpuyard::agent {

// One cgroup's folder for each thing that it can limit. In version 1 they lie in different trees.
// In version 2 they all equal `unified`, which can hold processes even if it limits nothing.
struct CgroupFolders {
  std::optional<std::string> unified;
  std::optional<std::string> memory;
  std::optional<std::string> cpu;
  std::optional<std::string> pids;
  std::optional<std::string> devices;
};

// Zero means no limit.
struct Limits {
  Bytes memory;  // RAM and swap together
  Cpus cpus;
  int processes = 0;  // threads count too
  std::vector<devices::DeviceNumber> denied;
};

// A name, not an owner: the cgroup outlives the object. With no folders, every call does nothing.
class Cgroup {
 public:
  Cgroup(CgroupFolders parent, const std::string& name);

  Status create(const Limits& limits);
  // Kills nothing. False if a process still holds it.
  bool remove() const;

  // Like fork(2), for a process with one thread. The child must call `enter` before anything else.
  pid_t fork_inside();
  Status enter() const;

  std::set<pid_t> members() const;
  // A process that was being forked may survive, so repeat until there are no members.
  void kill() const;
  bool ran_out_of_memory() const;

 private:
  std::set<std::string> distinct_folders() const;
  Status limit_v1(const Limits& limits) const;
  Status limit_v2(const Limits& limits) const;

  CgroupFolders folders_;
  bool born_inside_ = false;
};

}  // namespace gpuyard::agent
