#include "agent/cgroup/cgroup.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "agent/cgroup/control_file.h"
#include "agent/cgroup/device_filter.h"
#include "base/text.h"
#include "os/file.h"

namespace gpuyard::agent {
namespace {

constexpr std::int64_t cpu_period_us = 100'000;  // what a new cgroup starts with

std::int64_t cpu_quota_us(Cpus cpus) {
  constexpr std::int64_t kernel_minimum_us = 1000;
  return std::max(cpus.count * cpu_period_us / whole_cpus(1).count, kernel_minimum_us);
}

// A job that runs as root, or as the agent's own account, can make cgroups of its own.
std::vector<std::string> folders_below(const std::string& folder) {
  std::vector<std::string> below;
  std::error_code code;
  for (std::filesystem::directory_iterator it(folder, code), end; !code && it != end;
       it.increment(code)) {
    if (it->is_directory(code)) below.push_back(it->path());
  }
  return below;
}

void collect_members(const std::string& folder, std::set<pid_t>& members) {
  members.merge(processes_in(folder));
  for (const std::string& below : folders_below(folder)) collect_members(below, members);
}

bool remove_folder(const std::string& folder) {
  if (rmdir(folder.c_str()) == 0 || errno == ENOENT) return true;
  for (const std::string& below : folders_below(folder)) remove_folder(below);
  return rmdir(folder.c_str()) == 0;
}

}  // namespace

Cgroup::Cgroup(CgroupFolders parent, const std::string& name) : folders_(std::move(parent)) {
  for (auto* folder :
       {&folders_.unified, &folders_.memory, &folders_.cpu, &folders_.pids, &folders_.devices}) {
    if (*folder) **folder += "/" + name;
  }
}

std::set<std::string> Cgroup::distinct_folders() const {
  std::set<std::string> distinct;
  for (const auto* folder :
       {&folders_.unified, &folders_.memory, &folders_.cpu, &folders_.pids, &folders_.devices}) {
    if (*folder) distinct.insert(**folder);
  }
  return distinct;
}

Status Cgroup::create(const Limits& limits) {
  if (limits.denied.empty()) folders_.devices.reset();
  for (const std::string& folder : distinct_folders()) {
    if (mkdir(folder.c_str(), 0755) != 0) return os::errno_failure("create", folder);
  }
  if (folders_.pids && limits.processes > 0) {
    TRY(write_control(*folders_.pids, "pids.max", std::to_string(limits.processes)));
  }
  return folders_.unified ? limit_v2(limits) : limit_v1(limits);
}

Status Cgroup::limit_v1(const Limits& limits) const {
  if (folders_.memory && limits.memory > Bytes{}) {
    const std::string bytes = std::to_string(limits.memory.count);
    TRY(write_control(*folders_.memory, "memory.limit_in_bytes", bytes));
    if (!write_control(*folders_.memory, "memory.memsw.limit_in_bytes", bytes)) {
      // This kernel does not count swap, so keep the job out of it.
      (void)write_control(*folders_.memory, "memory.swappiness", "0");
    }
    // Inherited from above, and if set it would leave the job hanging at its limit.
    (void)write_control(*folders_.memory, "memory.oom_control", "0");
  }
  if (folders_.cpu && limits.cpus > Cpus{}) {
    Status set =
        write_control(*folders_.cpu, "cpu.cfs_quota_us", std::to_string(cpu_quota_us(limits.cpus)));
    // Version 1 refuses a quota looser than one above it, which then holds anyway.
    if (!set && errno != EINVAL) return set;
  }
  if (folders_.devices) {
    for (const devices::DeviceNumber& device : limits.denied) {
      TRY(write_control(*folders_.devices, "devices.deny",
                        text("c {}:{} rwm", device.major, device.minor)));
    }
  }
  return {};
}

Status Cgroup::limit_v2(const Limits& limits) const {
  if (folders_.memory && limits.memory > Bytes{}) {
    TRY(write_control(*folders_.memory, "memory.max", std::to_string(limits.memory.count)));
    (void)write_control(*folders_.memory, "memory.swap.max", "0");  // absent if swap is not counted
  }
  if (folders_.cpu && limits.cpus > Cpus{}) {
    TRY(write_control(*folders_.cpu, "cpu.max",
                      text("{} {}", cpu_quota_us(limits.cpus), cpu_period_us)));
  }
  if (folders_.devices) TRY(attach_device_filter(*folders_.devices, limits.denied));
  return {};
}

bool Cgroup::remove() const {
  bool removed = true;
  for (const std::string& folder : distinct_folders()) removed &= remove_folder(folder);
  return removed;
}

// Moving a whole process between cgroups waits for an RCU grace period, which takes longer than all
// the rest of a launch. Being born in place does not, and nor does a thread that moves itself.
pid_t Cgroup::fork_inside() {
  if (!folders_.unified) return fork();
  if (const auto folder = os::open_file(*folders_.unified, O_RDONLY | O_DIRECTORY)) {
    clone_args arguments = {.flags = CLONE_INTO_CGROUP,
                            .exit_signal = SIGCHLD,
                            .cgroup = static_cast<std::uint64_t>(folder->get())};
    const auto pid = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
    born_inside_ = pid >= 0;
    if (born_inside_) return pid;
  }
  return fork();  // before Linux 5.7, or under a container's system call filter
}

Status Cgroup::enter() const {
  if (born_inside_) return {};
  for (const std::string& folder : distinct_folders()) {
    TRY(write_control(folder, folders_.unified ? "cgroup.procs" : "tasks", "0"));
  }
  return {};
}

std::set<pid_t> Cgroup::members() const {
  std::set<pid_t> members;
  for (const std::string& folder : distinct_folders()) collect_members(folder, members);
  return members;
}

void Cgroup::kill() const {
  if (folders_.unified && write_control(*folders_.unified, "cgroup.kill", "1")) return;
  // Without this, a fork bomb would refill the list faster than it is read.
  if (folders_.pids) (void)write_control(*folders_.pids, "pids.max", "0");
  for (const pid_t pid : members()) ::kill(pid, SIGKILL);
}

bool Cgroup::ran_out_of_memory() const {
  if (!folders_.memory) return false;
  const std::string counters =
      read_control(*folders_.memory, folders_.unified ? "memory.events" : "memory.oom_control");
  return std::ranges::any_of(split(counters, '\n'), [](std::string_view line) {
    return line.starts_with("oom_kill ") && line != "oom_kill 0";
  });
}

}  // namespace gpuyard::agent
