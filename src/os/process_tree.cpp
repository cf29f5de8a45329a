#include "os/process_tree.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <vector>

#include "base/text.h"
#include "os/file.h"

namespace gpuyard::os {
namespace {

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
  for (const std::string& name : list_folder("/proc").value_or(std::vector<std::string>{})) {
    if (all_digits(name)) pids.push_back(std::atoi(name.c_str()));
  }
  return pids;
}

std::optional<pid_t> parent_process(pid_t pid) {
  // "PID (NAME) STATE PARENT ...", where the name may hold anything, parentheses included.
  const std::string stat = read_file(text("/proc/{}/stat", pid)).value_or("");
  const auto name_end = stat.rfind(')');
  if (name_end == std::string::npos || name_end + 4 >= stat.size()) return std::nullopt;
  return std::atoi(&stat[name_end + 4]);
}

}  // namespace

std::set<pid_t> descendants_of(const std::set<pid_t>& ancestors) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t pid : all_processes()) {
    if (const auto parent = parent_process(pid)) children[*parent].push_back(pid);
  }
  std::set<pid_t> found;
  std::vector<pid_t> unvisited(ancestors.begin(), ancestors.end());
  while (!unvisited.empty()) {
    const pid_t parent = unvisited.back();
    unvisited.pop_back();
    for (const pid_t child : children[parent]) {
      if (found.insert(child).second) unvisited.push_back(child);
    }
  }
  return found;
}

std::set<pid_t> processes_with_variable(std::string_view entry) {
  std::set<pid_t> found;
  for (const pid_t pid : all_processes()) {
    const std::string environment = read_file(text("/proc/{}/environ", pid)).value_or("");
    if (std::ranges::count(split(environment, '\0'), entry) > 0) found.insert(pid);
  }
  return found;
}

}  // namespace gpuyard::os
