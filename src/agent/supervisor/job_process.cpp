#include "agent/supervisor/job_process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include "agent/supervisor/entry.h"
#include "base/text.h"
#include "codec/json.h"
#include "codec/node_types.h"
#include "os/processors.h"
#include "os/spawn.h"

namespace gpuyard::agent {
namespace {

constexpr std::string_view default_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// As a shell reports them.
constexpr int cannot_execute = 126;
constexpr int not_found = 127;

AttemptEnd unrunnable(std::string detail, std::optional<int> exit_code = std::nullopt) {
  return {.how = Ending::unrunnable, .exit_code = exit_code, .detail = std::move(detail)};
}

Result<std::string> enter_folder(const Launch& launch, const Account& account) {
  const std::string folder = launch.workdir.value_or(account.home);
  const bool left_to_the_image = launch.image && !launch.workdir;
  if (!left_to_the_image && chdir(folder.c_str()) == 0) {
    return os::absolute(folder.starts_with('/') ? folder : ".");
  }
  if (launch.image || !launch.workdir) return os::absolute(".");  // the image's own, or /
  if (launch.roams) return os::absolute(chdir(account.home.c_str()) == 0 ? account.home : ".");
  if (errno == ENOENT) return fail(Fault::not_found, "no such folder on this node: {}", folder);
  return os::errno_failure("enter the folder", folder);
}

void append_if_there(std::string& list, std::string_view folder) {
  if (os::exists(std::string(folder))) list += text("{}{}", list.empty() ? "" : ":", folder);
}

// `env` begins as the image's.
Environment environment_for(const Order& order, const Account& account, const std::string& folder,
                            Environment env) {
  for (const Environment* given : {&order.launch.env, &order.launch.secrets}) {
    for (const auto& [name, value] : *given) env[name] = value;
  }
  const bool homeless = order.room && access(account.home.c_str(), W_OK) != 0;
  env.try_emplace("HOME", homeless ? "/tmp" : account.home);
  env.try_emplace("USER", account.name);
  env.try_emplace("LOGNAME", account.name);
  env.try_emplace("PATH", default_path);
  if (order.launch.image) {
    append_if_there(env["PATH"], room_programs);
    append_if_there(env["LD_LIBRARY_PATH"], room_libraries);
    if (env["LD_LIBRARY_PATH"].empty()) env.erase("LD_LIBRARY_PATH");
  }
  for (const auto& [name, value] : order.visible_devices) env[name] = value;
  env["PWD"] = folder;
  env[std::string(mark_variable)] = order.mark;
  if (!order.launch.checkpoint_dir.empty()) {
    env["GPUYARD_CHECKPOINT_DIR"] = os::absolute(order.launch.checkpoint_dir);
  }
  return env;
}

// The first executable file of that name, else the first that is there at all.
std::optional<std::string> find_program(const std::string& name, std::string_view path) {
  if (name.find('/') != std::string::npos) return name;
  std::optional<std::string> not_executable;
  for (const std::string_view folder : split(path, ':')) {
    std::string candidate = text("{}/{}", folder.empty() ? "." : folder, name);
    struct stat info = {};
    if (stat(candidate.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
    if (!not_executable) not_executable = candidate;
  }
  return not_executable;
}

// Returns only if the program cannot be run.
AttemptEnd execute(std::vector<std::string> argv, const Environment& env) {
  if (argv.empty()) return unrunnable("the job has no command", not_found);
  auto program = find_program(argv[0], env.at("PATH"));
  // Small images have no bash, and most scripts need none.
  if (!program && argv[0] == "bash" && argv.size() >= 3 && argv[1] == "-c") {
    for (std::size_t i = 0; i + 1 < argv.size(); ++i) {
      if (argv[i] == "bash" && argv[i + 1] == "-c") argv[i] = "sh";  // also after a setup
    }
    program = find_program(argv[0], env.at("PATH"));
  }
  if (!program)
    return unrunnable(text("no such program in the job's PATH: {}", argv[0]), not_found);

  std::vector<std::string> entries;
  for (const auto& [name, value] : env) entries.push_back(name + "=" + value);
  // Unlike execve, this hands a script without a #! line to the shell.
  execvpe(program->c_str(), os::null_terminated(argv).data(), os::null_terminated(entries).data());

  if (errno != ENOENT) {
    return unrunnable(os::errno_failure("run", *program).value().message, cannot_execute);
  }
  if (!os::exists(*program)) return unrunnable(text("no such program: {}", *program), not_found);
  return unrunnable(
      text("no such interpreter for {}; check its #! line, and that it has Unix line endings",
           *program),
      not_found);
}

// RDMA pins its buffers. The cgroup still counts them.
void allow_locked_memory() {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  if (setrlimit(RLIMIT_MEMLOCK, &limit) == 0 || getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &limit);
}

// Returns in a process inside the room, which takes this one's place as the supervisor's child.
Status move_into(const Room& room, const Account& account, const os::Fd& successor) {
  TRY(enter(room, account));
  const auto pid = static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
  if (pid < 0) return os::errno_failure("start", "a process");
  if (pid > 0) _exit(write(successor.get(), &pid, sizeof pid) > 0 ? 0 : 1);
  close(successor.get());
  return check_fixtures(room);
}

struct Parent {
  pid_t pid;
  const os::Fd& successor;  // where it reads the pid of the process in the room
};

// In the child. No path that the job names is touched before root is given up.
AttemptEnd become_job(const Order& order, const Account& account, const Cgroup& cgroup,
                      const ProcessPlan& plan, const Parent& parent) {
  if (const Status entered = cgroup.enter(); !entered) {
    return {.how = Ending::declined, .detail = entered.error().message};
  }
  // The job is only slower without it, as when those processors have just gone offline.
  if (!order.processors.empty()) (void)os::pin_to(order.processors);
  if (order.room || order.launch.networked) allow_locked_memory();
  const Environment of_image = order.room ? variables_of(*order.room) : Environment();
  const Status became =
      order.room ? move_into(*order.room, account, parent.successor) : become(account);
  if (!became) return unrunnable(became.error().message);
  setsid();
  if (plan.terminal) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  // After the change of user, which clears it. A room ends with the supervisor in any case.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (!order.room && getppid() != parent.pid) _exit(1);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  umask(order.launch.umask);

  const auto folder = enter_folder(order.launch, account);
  if (!folder) return unrunnable(folder.error().message);
  if (order.launch.checkpoint) {
    const Status made = os::make_folders(os::absolute(order.launch.checkpoint_dir), 0777);
    if (!made) return unrunnable(made.error().message);
  }
  Environment env = environment_for(order, account, *folder, of_image);
  for (const auto& [name, value] : plan.env) env[name] = value;
  return execute(plan.argv, env);
}

}  // namespace

Result<os::Pipe> make_output_pipe(const Account& owner) {
  os::Pipe pipe = TRY(os::make_pipe());
  // Only a pipe's owner can open it again, as `echo > /dev/stderr` does. The job can do without.
  std::ignore = fchown(pipe.writer.get(), owner.uid, owner.gid);
  fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  return pipe;
}

Result<Process> start_process(const Order& order, const Account& account, Cgroup& cgroup,
                              const ProcessPlan& plan) {
  os::Pipe verdict = TRY(make_output_pipe(account));
  os::Pipe successor = order.room ? TRY(os::make_pipe()) : os::Pipe();
  const pid_t supervisor = getpid();
  pid_t pid = cgroup.fork_inside();
  if (pid < 0) return os::errno_failure("start", "a process");
  if (pid > 0) {
    successor.writer = {};
    const pid_t usher = pid;
    if (order.room && read(successor.reader.get(), &pid, sizeof pid) > 0)
      waitpid(usher, nullptr, 0);
    return Process{pid, std::move(verdict.reader)};
  }

  int stream = STDIN_FILENO;
  for (const int fd : {plan.streams.in, plan.streams.out, plan.streams.err}) {
    if (fd >= 0) dup2(fd, stream);
    ++stream;
  }
  AttemptEnd failure = become_job(order, account, cgroup, plan, {supervisor, successor.writer});
  // Short enough to go through the pipe in one piece.
  failure.detail = printable(failure.detail->substr(0, 512));
  (void)os::write_all(verdict.writer.get(), codec::to_json(failure), "the verdict");
  _exit(not_found);
}

Result<JobProcess> start_job(const Order& order, const Account& account, Cgroup& cgroup) {
  os::Pipe out = TRY(make_output_pipe(account));
  os::Pipe err = TRY(make_output_pipe(account));
  Process process = TRY(start_process(
      order, account, cgroup,
      {.argv = order.launch.argv, .streams = {.out = out.writer.get(), .err = err.writer.get()}}));
  return JobProcess{process.pid, std::move(out.reader), std::move(err.reader),
                    std::move(process.verdict)};
}

std::optional<AttemptEnd> read_verdict(const os::Fd& verdict) {
  std::array<char, PIPE_BUF> json;
  const ssize_t size = read(verdict.get(), json.data(), json.size());
  if (size <= 0) return std::nullopt;
  return codec::from_json<AttemptEnd>(std::string_view(json.data(), size))
      .value_or(unrunnable("the program could not be started"));
}

}  // namespace gpuyard::agent
