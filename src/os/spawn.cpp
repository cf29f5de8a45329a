#include "os/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "os/file.h"

namespace gpuyard::os {

Result<pid_t> spawn_detached(std::vector<std::string> argv, int handed) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, handed, handed_descriptor);
  posix_spawn_file_actions_addclosefrom_np(&files, handed_descriptor + 1);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addchdir_np(&files, "/");

  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int code = posix_spawn(&pid, argv[0].c_str(), &files, &attributes,
                               null_terminated(argv).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (code == 0) return pid;
  errno = code;
  return errno_failure("run", argv[0]);
}

Result<pid_t> spawn_tethered(std::vector<std::string> argv, std::string variable) {
  const std::vector<char*> arguments = null_terminated(argv);
  std::vector<char*> environment = {variable.data()};
  const std::string name = variable.substr(0, variable.find('=') + 1);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(name)) environment.push_back(*entry);
  }
  environment.push_back(nullptr);
  sigset_t none;
  sigemptyset(&none);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return errno_failure("start", argv[0]);
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (getppid() == parent) execve(arguments[0], arguments.data(), environment.data());
  _exit(127);
}

bool has_ended(pid_t child) {
  return waitpid(child, nullptr, WNOHANG) != 0;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace gpuyard::os
