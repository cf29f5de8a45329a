#include "agent/cgroup/home.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "agent/cgroup/control_file.h"
#include "base/text.h"
#include "os/file.h"
#include "os/system.h"

namespace gpuyard::agent {
namespace {

constexpr std::string_view leaf = "/gpuyard-services";
constexpr std::string_view trial_prefix = "gpuyard-trial-";

bool lists(std::string_view list, char separator, std::string_view word) {
  return std::ranges::count(split(list, separator), word) > 0;
}

// Version 2's tree goes by the empty controller, as it does in the `cgroup` file.
std::optional<std::string_view> path_in_tree(std::string_view membership,
                                             std::string_view controller) {
  for (const std::string_view line : split(membership, '\n')) {
    const auto fields = split(line, ':');  // ID:CONTROLLERS:PATH, and the path may hold colons
    if (fields.size() >= 3 && lists(fields[1], ',', controller)) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return std::nullopt;
}

std::optional<std::string> locate(std::string_view mountinfo, std::string_view membership,
                                  std::string_view controller) {
  const auto path = path_in_tree(membership, controller);
  if (!path || path->starts_with("/..")) return std::nullopt;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');  // ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool wanted = controller.empty()
                            ? type == "cgroup2"
                            : type == "cgroup" && lists(fields.back(), ',', controller);
    // A container may have only a part of the tree mounted.
    const std::string_view root = fields[3] == "/" ? "" : fields[3];
    if (!wanted || !text("{}/", *path).starts_with(text("{}/", root))) continue;
    return text("{}{}", fields[4], *path == "/" ? "" : path->substr(root.size()));
  }
  return std::nullopt;
}

CgroupFolders all_in(const std::string& folder) {
  return {folder, folder, folder, folder, folder};
}

std::vector<std::string> with_ancestors(const std::optional<std::string>& own) {
  std::vector<std::string> folders;
  if (!own) return folders;
  for (std::string folder = *own; folder != "/" && os::exists(folder + "/cgroup.procs");
       folder = os::parent_of(folder)) {
    folders.push_back(folder);
  }
  return folders;
}

template <class T>
void lower_to(std::optional<T>& ceiling, T limit) {
  ceiling = std::min(ceiling.value_or(limit), limit);
}

// False if some would not move, or kept being born.
bool move_processes_to_leaf(const std::string& home) {
  const std::string target = text("{}{}", home, leaf);
  mkdir(target.c_str(), 0755);
  for (int round = 0; round < 20; ++round) {
    const std::set<pid_t> left = processes_in(home);
    if (left.empty()) return true;
    for (const pid_t pid : left) (void)write_control(target, "cgroup.procs", std::to_string(pid));
  }
  return false;
}

void pass_controllers_down(const std::string& home) {
  const std::string offered = read_control(home, "cgroup.controllers");
  const bool is_root = !os::exists(home + "/cgroup.type");  // which the rule leaves out
  for (const std::string_view controller : {"memory", "cpu", "pids"}) {
    if (lists(offered, ' ', controller) && (is_root || move_processes_to_leaf(home))) {
      (void)write_control(home, "cgroup.subtree_control", text("+{}", controller));
    }
  }
}

// An agent that is killed as it starts leaves its trial behind.
void remove_abandoned_trials(const std::string& home) {
  for (const std::string& name : os::list_folder(home).value_or(std::vector<std::string>())) {
    if (!name.starts_with(trial_prefix)) continue;
    const std::string_view pid = split(std::string_view(name).substr(trial_prefix.size()), '-')[0];
    if (!os::exists(text("/proc/{}", pid))) rmdir(text("{}/{}", home, name).c_str());
  }
}

bool takes_limits(const CgroupFolders& parent) {
  Cgroup trial(parent, text("{}{}-{}", trial_prefix, getpid(), os::uptime().count()));
  const Status made =
      trial.create({.memory = gib(1), .cpus = whole_cpus(1), .processes = 1, .denied = {{195, 0}}});
  trial.remove();
  return made.has_value();
}

}  // namespace

CgroupFolders locate_cgroups(std::string_view mountinfo, std::string_view membership) {
  CgroupFolders v1 = {.memory = locate(mountinfo, membership, "memory"),
                      .cpu = locate(mountinfo, membership, "cpu"),
                      .pids = locate(mountinfo, membership, "pids"),
                      .devices = locate(mountinfo, membership, "devices")};
  auto unified = locate(mountinfo, membership, "");
  if (v1.memory || v1.cpu || v1.pids || v1.devices || !unified) return v1;
  // An earlier agent has moved us, or the process that started us.
  if (unified->ends_with(leaf)) unified = os::parent_of(*unified);
  return all_in(*unified);
}

CgroupFolders own_cgroups() {
  return locate_cgroups(os::read_file("/proc/self/mountinfo").value_or(""),
                        os::read_file("/proc/self/cgroup").value_or(""));
}

Ceiling ceiling_of(const CgroupFolders& own) {
  Ceiling ceiling;
  for (const std::string& folder : with_ancestors(own.memory)) {
    const auto bytes =
        leading_number(read_control(folder, own.unified ? "memory.max" : "memory.limit_in_bytes"));
    if (bytes) lower_to(ceiling.memory, Bytes{*bytes});
  }
  for (const std::string& folder : with_ancestors(own.cpu)) {
    const std::string share = own.unified ? read_control(folder, "cpu.max")
                                          : text("{} {}", read_control(folder, "cpu.cfs_quota_us"),
                                                 read_control(folder, "cpu.cfs_period_us"));
    const auto quota = leading_number(share);
    const auto period = leading_number(split(share, ' ').back());
    if (quota && period) lower_to(ceiling.cpus, Cpus{whole_cpus(*quota).count / *period});
  }
  return ceiling;
}

CgroupFolders prepare_home(CgroupFolders own) {
  if (own.unified) {
    // Moving a process between two cgroups takes the right to write to the one above both.
    const bool ours = access((*own.unified + "/cgroup.procs").c_str(), W_OK) == 0;
    if (!ours || !takes_limits({.unified = own.unified})) return {};
    pass_controllers_down(*own.unified);
  }
  for (const auto controller : {&CgroupFolders::memory, &CgroupFolders::cpu, &CgroupFolders::pids,
                                &CgroupFolders::devices}) {
    CgroupFolders alone = {.unified = own.unified};
    alone.*controller = own.*controller;
    if (own.*controller) remove_abandoned_trials(*(own.*controller));
    if (!takes_limits(alone)) (own.*controller).reset();
  }
  return own;
}

}  // namespace gpuyard::agent
