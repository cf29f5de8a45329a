#include "agent/cgroup/control_file.h"

#include <fcntl.h>

#include <charconv>

#include "base/text.h"
#include "os/file.h"

namespace gpuyard::agent {

Status write_control(const std::string& folder, std::string_view file, std::string_view value) {
  const std::string path = text("{}/{}", folder, file);
  const os::Fd control = TRY(os::open_file(path, O_WRONLY));
  return os::write_all(control.get(), value, path);
}

std::string read_control(const std::string& folder, std::string_view file) {
  return std::string(trimmed(os::read_file(text("{}/{}", folder, file)).value_or("")));
}

std::optional<std::int64_t> leading_number(std::string_view input) {
  std::int64_t number = 0;
  std::from_chars(input.begin(), input.end(), number);
  if (number <= 0) return std::nullopt;
  return number;
}

std::set<pid_t> processes_in(const std::string& folder) {
  std::set<pid_t> pids;
  const std::string listed = read_control(folder, "cgroup.procs");
  for (const std::string_view line : split(listed, '\n')) {
    // A process outside our pid namespace is listed as 0, which kill(2) would take for our group.
    if (const auto pid = leading_number(line)) pids.insert(static_cast<pid_t>(*pid));
  }
  return pids;
}

}  // namespace gpuyard::agent
