#include "os/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "os/fed_program.h"
#include "os/piped.h"
#include "os/system.h"

namespace gpuyard::os {
namespace {

// A process stuck inside a driver outlasts SIGKILL, and must not hold up the caller.
constexpr Duration patience_after_kill = 1s;
constexpr Duration look_for_abandon_every = 100ms;

// Takes the write ends, so that the pipes close when the child has done with them.
Result<pid_t> spawn(std::vector<std::string> argv, const Fd& in, Fd out, Fd err) {
  std::vector<char*> words(argv.size() + 1);
  std::ranges::transform(argv, words.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, out.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, err.get(), STDERR_FILENO);
  if (in) {
    posix_spawn_file_actions_adddup2(&files, in.get(), STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  // Signals that this process blocks or ignores would stay so in the child.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int code = posix_spawnp(&child, words[0], &files, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = code;
  if (code != 0) return errno_failure("start", argv[0]);
  return child;
}

// One running program, which is killed unless it has been seen to end.
class Child {
 public:
  Child(pid_t pid, std::string name, ProgramLimits limits)
      : pid_(pid), name_(std::move(name)), limits_(limits), deadline_(uptime() + limits.time) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (ended_) return;
    kill(-pid_, SIGKILL);
    deadline_ = uptime() + patience_after_kill;
    (void)wait();
  }

  Status read_to_end(int out, int err, ProgramOutput& output,
                     const std::atomic<bool>* abandon) const {
    std::array<pollfd, 2> pipes = {{{out, POLLIN, 0}, {err, POLLIN, 0}}};
    std::array<char, 16384> buffer;
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
      if (abandon != nullptr && *abandon) return fail(Fault::unavailable, "{} was ended", name_);
      const Duration left = std::min<Duration>(deadline_ - uptime(),
                                               abandon != nullptr ? look_for_abandon_every : 1h);
      if (left <= Duration{}) return too_slow();
      if (poll(pipes.data(), pipes.size(), static_cast<int>(left.count())) <= 0) continue;
      for (pollfd& pipe : pipes) {
        if (pipe.revents == 0) continue;
        const auto size = TEMP_FAILURE_RETRY(read(pipe.fd, buffer.data(), buffer.size()));
        if (size < 0) return errno_failure("read from", name_);
        (pipe.fd == out ? output.out : output.err).append(buffer.data(), size);
        if (size == 0) pipe.fd = -1;
      }
      if (std::ssize(output.out) + std::ssize(output.err) > limits_.output.count) {
        return fail(Fault::unavailable, "{} printed more than {}", name_, limits_.output);
      }
    }
    return {};
  }

  Result<int> wait() {
    for (Duration pause = 1ms;; pause = std::min<Duration>(pause * 2, 50ms)) {
      int status = 0;
      const pid_t found = waitpid(pid_, &status, WNOHANG);
      ended_ = found != 0;
      if (found < 0) return errno_failure("wait for", name_);
      if (ended_) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      if (uptime() >= deadline_) return too_slow();
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  Failure too_slow() const {
    return fail(Fault::unavailable, "{} did not end within {}", name_, duration_text(limits_.time));
  }

  pid_t pid_;
  std::string name_;
  ProgramLimits limits_;
  Duration deadline_;  // of uptime()
  bool ended_ = false;
};

Result<ProgramOutput> run_to_end(const std::vector<std::string>& argv, ProgramLimits limits,
                                 const Fd& in, const std::atomic<bool>* abandon) {
  INVARIANT(!argv.empty());
  Pipe out = TRY(make_pipe());
  Pipe err = TRY(make_pipe());
  const pid_t pid = TRY(spawn(argv, in, std::move(out.writer), std::move(err.writer)));
  Child child(pid, argv[0], limits);
  ProgramOutput output;
  TRY(child.read_to_end(out.reader.get(), err.reader.get(), output, abandon));
  output.status = TRY(child.wait());
  return output;
}

}  // namespace

Result<ProgramOutput> run_program(const std::vector<std::string>& argv, ProgramLimits limits) {
  return run_to_end(argv, limits, Fd(), nullptr);
}

Result<ProgramOutput> run_program_on(std::string_view input, const std::vector<std::string>& argv,
                                     ProgramLimits limits, const std::atomic<bool>& abandon) {
  // A file in memory takes all of it at once, whether or not the program reads.
  const Fd in(memfd_create("input", MFD_CLOEXEC));
  if (!in) return errno_failure("create", "a program's input");
  TRY(write_all(in.get(), input, "a program's input"));
  lseek(in.get(), 0, SEEK_SET);
  return run_to_end(argv, limits, in, &abandon);
}

}  // namespace gpuyard::os
