// shell, attach and exec.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "cli/carry.h"
#include "cli/commands.h"
#include "cli/entering.h"
#include "cli/following.h"
#include "cli/local_terminal.h"
#include "cli/output.h"
#include "os/events.h"
#include "protocol/shell.h"

namespace gpuyard::cli {
namespace {

using protocol::Purpose;
using reports::JobRecord;

constexpr int killed_by = 128;  // plus the signal, as a shell has it

struct Visit {
  Parting parting = Parting::whole;
  int signal = 0;  // that made us leave
};

struct Manner {
  bool terminal = false;
  std::optional<DetachKeys> detach;  // else the first signal that would end us is passed on
};

// Signals come through a queue, so that the terminal is restored however we leave.
Result<Visit> visit(JobStream& stream, Manner manner) {
  const auto signals = TRY(os::SignalQueue::create(
      {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE}));
  std::optional<RawTerminal> terminal;
  if (manner.terminal) terminal.emplace();
  const auto follow_window = [&] {
    if (const auto size = window_size(); size && manner.terminal) stream.resize(*size);
  };
  follow_window();

  Visit visit;
  bool asked_to_end = false;
  LocalEnds ends{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, terminal && terminal->active()};
  ends.news = signals.fd();
  ends.on_news = [&] {
    for (const int signal : signals.take()) {
      if (signal == SIGWINCH) follow_window();
      const auto name = protocol::name_of_signal(signal);
      if (!name) continue;
      const bool ending = signal != SIGUSR1 && signal != SIGUSR2;
      if (signal == SIGHUP || (ending && (manner.detach || std::exchange(asked_to_end, true)))) {
        visit.signal = signal;
        return false;
      }
      stream.signal(*name);
    }
    return true;
  };
  if (manner.detach && ends.raw) {
    ends.on_input = [&](std::string& input) { return !manner.detach->found_in(input); };
  }
  visit.parting = carry(stream, ends);
  if (terminal && visit.parting != Parting::whole) terminal->reset_screen();
  if (visit.parting == Parting::unwritable) visit.signal = SIGPIPE;
  return visit;
}

Result<DetachKeys> detach_keys(const os::Arguments& arguments) {
  return in_field("--detach-key",
                  DetachKeys::parse(arguments.value("detach-key").value_or("ctrl-]")));
}

std::string way_back(const JobId& job, int rank) {
  return text("`gpuyard attach {}{}`", job, rank == 0 ? "" : text(" --rank {}", rank));
}

Result<int> stay_attached(Session& session, JobStream stream, const JobId& job, int rank,
                          const DetachKeys& keys) {
  if (isatty(STDIN_FILENO) != 0) {
    os::tell(text("gpuyard: in job {}. {} detaches, and {} comes back", job, keys.name(),
                  way_back(job, rank)));
  }
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, nullptr, &before);
  const Visit ended = TRY(visit(stream, {.terminal = true, .detach = keys}));
  if (ended.parting != Parting::whole) {
    const bool lost = ended.parting == Parting::lost;
    os::tell(text("gpuyard: {} job {}, which goes on; {} comes back, `gpuyard cancel {}` ends it",
                  lost ? "lost the connection to" : "detached from", job, way_back(job, rank),
                  job));
    if (lost) return exit_never_ran;
    return ended.signal == 0 ? 0 : killed_by + ended.signal;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  // The other members of a job, or its next attempt, may go on for long.
  JobRecord record = TRY(fetch_job(session, to_text(job)));
  const std::size_t attempt = record.attempts.size();
  for (Duration pause = 10ms; !finished(record.state) && record.attempts.size() == attempt &&
                              !record.attempts.back().members.at(rank).ended;
       pause = std::min<Duration>(pause * 3 / 2, 1s)) {
    os::wait_readable({}, pause);
    record = TRY(fetch_job(session, to_text(job)));
  }
  if (finished(record.state)) return conclude(record);
  os::tell(text("gpuyard: this terminal has ended, but job {} is {}", job, record.state));
  return stream.status().value_or(exit_never_ran);
}

Result<JobStream> open_terminal(const Session& session, const JobId& job, int rank) {
  return JobStream::open(session, to_text(job),
                         {.purpose = Purpose::attach, .rank = rank, .terminal = window_size()});
}

Result<int> shell(const os::Arguments& arguments) {
  const DetachKeys keys = TRY(detach_keys(arguments));
  const auto& program = arguments.after_dashes;
  JobSpec spec = TRY(interactive_spec(
      arguments, program.empty() ? protocol::shell_command({}) : program, "shell"));
  spec.tty = true;
  spec.env.merge(terminal_variables());
  if (isatty(STDIN_FILENO) == 0 && !arguments.on("detach") && !arguments.on("dry-run")) {
    return invalid("a shell needs a terminal; use --detach, or `gpuyard run` for a command");
  }
  Session session = TRY(Session::open());
  auto job = TRY(start_interactive(session, arguments, std::move(spec)));
  if (!job) return 0;
  if (!finished(job->state)) {
    auto stream = open_terminal(session, job->id, 0);
    if (stream) return stay_attached(session, *std::move(stream), job->id, 0, keys);
    job = TRY(unless_it_ends_soon(session, job->id, stream.error()));
  }
  return conclude_with_output(session, *job);
}

Result<int> attach(const os::Arguments& arguments) {
  const DetachKeys keys = TRY(detach_keys(arguments));
  const int rank = TRY(rank_of(arguments));
  Session session = TRY(Session::open());
  const JobId job = TRY(await_entrance(session, arguments.operands[0], rank, /*patient=*/true)).id;
  return stay_attached(session, TRY(open_terminal(session, job, rank)), job, rank, keys);
}

Result<protocol::StreamRequest> exec_request(const os::Arguments& arguments) {
  protocol::StreamRequest request{
      .purpose = Purpose::exec, .rank = TRY(rank_of(arguments)), .command = arguments.after_dashes};
  if (arguments.on("tty")) {
    request.terminal = window_size().value_or(protocol::WindowSize{});
    request.env = terminal_variables();
  }
  for (const std::string& entry : arguments.values("env")) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos)
      return invalid("--env takes NAME=VALUE, not {}", quoted(entry));
    request.env[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  if (!std::ranges::all_of(request.command, is_utf8) ||
      !std::ranges::all_of(arguments.values("env"), is_utf8)) {
    return invalid("the command and its flags must be UTF-8; put other bytes in a script");
  }
  if (request.command.empty()) {
    if (!request.terminal) return invalid("say what to run after --, or give -t for a shell");
    request.command = protocol::shell_command({});
  } else if (request.command.size() == 1 && request.command[0].find(' ') != std::string::npos &&
             !os::exists(request.command[0])) {
    request.command = protocol::shell_command({"-c", request.command[0]});  // as for `run`
  }
  TRY(protocol::check(request));
  return request;
}

Result<int> exec(const os::Arguments& arguments) {
  const auto request = TRY(exec_request(arguments));
  Session session = TRY(Session::open());
  const JobId job = TRY(await_entrance(session, arguments.operands[0], request.rank)).id;
  JobStream stream = TRY(JobStream::open(session, to_text(job), request));
  const Visit ended = TRY(visit(stream, {.terminal = request.terminal.has_value()}));
  if (ended.parting == Parting::whole) return stream.status().value_or(exit_never_ran);
  if (ended.parting != Parting::lost)
    return killed_by + (ended.signal == 0 ? SIGHUP : ended.signal);
  return fail(Fault::unavailable, "lost the connection to job {}; its command gets a hang-up", job);
}

os::Flag detach_key_flag() {
  return {"detach-key", "KEY", "this and then d detaches; left out: ctrl-]"};
}

std::vector<os::Flag> shell_flags() {
  std::vector<os::Flag> flags = interactive_job_flags();
  flags.push_back(detach_key_flag());
  return flags;
}

}  // namespace

Commands interactive_commands() {
  return {
      {.name = "shell",
       .summary = "Start a shell as a job, and attach to it.",
       .operands = "[-- CMD...]",
       .takes_program = true,
       .flags = shell_flags,
       .run = shell,
       .failure_status = exit_never_ran},
      {.name = "attach",
       .summary = "Come back to a shell, or to any job that has a terminal.",
       .operands = "JOB",
       .min_operands = 1,
       .max_operands = 1,
       .flags = [] { return std::vector{rank_flag(), detach_key_flag()}; },
       .run = attach,
       .complete = job_ids,
       .failure_status = exit_never_ran},
      {.name = "exec",
       .summary = "Run a command inside a running job.",
       .operands = "JOB -- CMD...",
       .min_operands = 1,
       .max_operands = 1,
       .takes_program = true,
       .flags =
           [] {
             return std::vector<os::Flag>{
                 {"tty", "", "give it a terminal; with no command, run a shell", 't'},
                 {"env", "NAME=VALUE", "variables to set, beside the job's"},
                 rank_flag()};
           },
       .run = exec,
       .complete = job_ids,
       .failure_status = exit_never_ran},
  };
}

}  // namespace gpuyard::cli
