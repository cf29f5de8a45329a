#include "agent/supervisor/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "agent/steps/steps.h"
#include "agent/supervisor/door.h"
#include "agent/supervisor/entry.h"
#include "agent/supervisor/job_process.h"
#include "agent/supervisor/lease.h"
#include "agent/supervisor/log_writer.h"
#include "agent/supervisor/pacer.h"
#include "agent/supervisor/step.h"
#include "agent/supervisor/visits.h"
#include "os/events.h"
#include "os/poller.h"
#include "os/process_tree.h"
#include "os/system.h"

namespace gpuyard::agent {
namespace {

using protocol::Stream;

constexpr Duration never = Duration::max();
constexpr Duration sign_of_life_interval = 10s;
// For what the first process leaves behind, such as a `tee` with its last lines.
constexpr Duration straggler_grace = 200ms;
constexpr Duration kill_interval = 20ms;
constexpr Duration orphan_interval = 50ms;  // no signal tells when those in a room have ended
constexpr Duration overuse_grace = 2s;      // its neighbours are short of memory meanwhile

constexpr std::string_view fenced_before_start = "its lease ran out before it could start";
constexpr std::string_view fenced_while_running =
    "its lease ran out, because the node did not hear from the server in time";

class Supervisor {
 public:
  Supervisor(const AttemptRecord& record, const Order& order, const os::SignalQueue& signals)
      : record_(record),
        order_(order),
        signals_(signals),
        cgroup_(cgroup_of(order)),
        log_(order.log_path, order.log_limit) {}

  AttemptEnd run() {
    std::optional<AttemptEnd> end = start();
    if (!end) {
      watch();
      end = outcome();
    }
    end->at = server_time();
    drain(job_.out, Stream::out);
    drain(job_.err, Stream::err);
    if (pacer_) pacer_->finish(cause_ == Ending::exited && exit_code_ == 0 && !may_have_resumed());
    if (end->how == Ending::fenced) log_.write(Stream::note, *end->detail + "\n");
    if (visits_) visits_->on_job_ended(end->exit_code);
    visits_.reset();
    lifeline_ = {};
    remove_cgroup();
    // Else its folder goes once the end is recorded, when nobody waits for that.
    if (prepared_) pacer_.reset();
    if (prepared_) end->output_bytes = tidy(end->at);
    end->log_bytes = log_.finish();
    return *end;
  }

 private:
  // Counted on from one reading, so that setting the machine's clock changes no bill.
  Time server_time() const { return booted_ + os::uptime(); }

  bool may_have_resumed() const {
    return order_.launch.checkpoint && order_.launch.attempt.number > 1;
  }

  // Returns the end of an attempt that gets no process.
  std::optional<AttemptEnd> start() {
    const auto refusal = [](Ending how, const Error& why) {
      return AttemptEnd{.how = how, .detail = why.message};
    };
    const auto account = account_for(order_);
    if (!account) return refusal(Ending::unrunnable, account.error());
    if (order_.launch.lease_ends) {
      auto lease = Lease::create(*order_.launch.lease_ends, order_.launch.grace);
      if (!lease) return refusal(Ending::declined, lease.error());
      lease_ = *std::move(lease);
    }
    pacer_.emplace(record_, order_, *account, log_);
    if (order_.open_files) os::set_open_files(*order_.open_files);
    if (auto end = has_steps(order_) ? prepare() : std::nullopt) return end;
    pacer_->prepare(order_, *account);
    // Only now, so that a room's own processes are not taken for the job's.
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
      return refusal(Ending::declined, os::errno_failure("adopt", "orphans").value());
    }
    const Status confined = cgroup_.create({.memory = order_.launch.memory,
                                            .cpus = order_.launch.cpus,
                                            .processes = order_.max_processes,
                                            .denied = order_.denied});
    if (!confined) return refusal(Ending::declined, confined.error());
    if (auto end = called_off()) return end;

    started_at_ = os::uptime();
    pacer_->begin(started_at_);
    auto job = start_command(*account);
    if (!job) return refusal(Ending::declined, job.error());
    job_ = std::move(*job);
    return std::nullopt;
  }

  Result<JobProcess> start_command(const Account& account) {
    const std::string door = door_beside(order_.log_path);
    const auto start = [this, account](const ProcessPlan& plan) -> Result<Process> {
      if (cause_) return fail(Fault::conflict, "the job is ending");
      return start_process(order_, account, cgroup_, plan);
    };
    visits_.emplace(door,
                    Premises{start, [this] { return processes(); }, account, {door, booted_}});
    // On a full disk, a job that nobody need enter does without.
    const Status opened = visits_->open_door();
    if (!order_.launch.tty) return start_job(order_, account, cgroup_);
    TRY(opened);
    return visits_->start_in_terminal(order_.launch.argv);
  }

  std::optional<AttemptEnd> called_off() {
    const Progress news = read_record();
    if (news.stop) return AttemptEnd{.how = Ending::stopped};
    if (news.terms) adopt(*news.terms);
    if (!lease_ || !lease_->grace_left()) return std::nullopt;
    return AttemptEnd{.how = Ending::fenced, .detail = std::string(fenced_before_start)};
  }

  std::optional<AttemptEnd> prepare() {
    if (auto end = called_off()) return end;
    auto pipe = os::make_pipe();
    if (!pipe) return AttemptEnd{.how = Ending::declined, .detail = pipe.error().message};
    lifeline_ = std::move(pipe->writer);
    prepared_ = true;
    Step step(prepare_argument, record_.path(), pipe->reader.get(), log_);
    while (!step.follow(signals_.fd(), lease_ ? lease_->fd() : -1, 1min)) {
      signals_.take();
      if (auto end = called_off()) return end;
    }
    auto result = step.result();
    if (!result) return AttemptEnd{.how = Ending::declined, .detail = result.error().message};
    if (result->order) order_ = *std::move(result->order);
    return result->refusal;
  }

  // Gives the size of the outputs that it kept.
  std::optional<std::int64_t> tidy(Time over) {
    (void)record_.write_over(over);
    Step step(tidy_argument, record_.path(), -1, log_);
    step.follow(-1, -1, tidying_patience);
    return step.result().value_or(StepResult{}).output_bytes;
  }

  // Until no process is left. As the subreaper we have a child for as long as the job has any.
  void watch() {
    const int lease_fd = lease_ ? lease_->fd() : -1;
    while (has_children_ && os::uptime() < give_up_at_) {
      const Duration look_at = only_orphans_ ? os::uptime() + orphan_interval : never;
      const Duration next =
          std::min({time_limit_at(), kill_at_, sign_of_life_at_, look_at, pacer_->due()});
      for (const int fd :
           visits_->wait_readable({job_.verdict.get(), job_.out.get(), job_.err.get(),
                                   signals_.fd(), lease_fd, pacer_->fd()},
                                  next - os::uptime())) {
        if (fd == job_.verdict.get()) on_verdict();
        if (fd == job_.out.get()) copy_output(job_.out, Stream::out);
        if (fd == job_.err.get()) copy_output(job_.err, Stream::err);
        if (fd == signals_.fd()) on_signals();
        if (fd == lease_fd) on_lease_alarm();
        if (fd == pacer_->fd()) pacer_->on_readable();
      }
      if (only_orphans_) reap();
      if (has_children_) on_time(os::uptime());
    }
    if (job_.verdict) on_verdict();
  }

  void on_verdict() {
    failure_ = read_verdict(job_.verdict);
    job_.verdict = {};
    if (!failure_) (void)record_.write_started(booted_ + started_at_);
  }

  void on_signals() {
    const std::vector<int> signals = signals_.take();
    reap();
    if (std::ranges::count(signals, news_signal) > 0) on_news();
  }

  void on_news() {
    const Progress news = read_record();
    if (news.terms) adopt(*news.terms);
    if (news.stop) terminate(Ending::stopped, *news.stop);
    if (news.overuse_mib && order_.launch.slice) {
      overuse_mib_ = news.overuse_mib;
      terminate(Ending::out_of_memory, std::min(order_.launch.grace, overuse_grace));
    }
  }

  void on_lease_alarm() {
    on_news();  // the agent may have died between writing a renewal and telling of it
    if (const auto grace = lease_->grace_left()) terminate(Ending::fenced, *grace);
  }

  void adopt(const Terms& terms) {
    if (lease_ && terms.lease_ends) lease_->renew(*terms.lease_ends);
    if (std::exchange(idle_, terms.idle) != terms.idle && idle_) {
      const std::string warning = text("warning to job {}: {}\n", terms.attempt.job, *idle_);
      log_.write(Stream::note, warning);
      if (visits_) visits_->on_warning(warning, idle_->unattended);
    }
    if (timed_out_ || terms.time_limit == time_limit_) return;
    // What is reported is what is enforced. Until this is written, the server repeats its terms.
    if (record_.write_adopted(terms)) time_limit_ = terms.time_limit;
  }

  Duration time_limit_at() const {
    return time_limit_ && !timed_out_ ? started_at_ + *time_limit_ : never;
  }

  void on_time(Duration now) {
    pacer_->on_time(now);
    if (now >= time_limit_at()) {
      timed_out_ = true;
      terminate(Ending::timed_out, order_.launch.grace);
    }
    if (now >= kill_at_) {
      cgroup_.kill();
      signal_all({SIGKILL});
      give_up_at_ = std::min(give_up_at_, now + kill_patience);
      kill_at_ = now + kill_interval;
    }
    if (now >= sign_of_life_at_) {
      (void)record_.write_alive(server_time());
      log_.retry();
      sign_of_life_at_ = now + sign_of_life_interval;
    }
  }

  void reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      const int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
      visits_->on_exit(pid, code);
      if (pid != job_.pid || exit_code_) continue;
      exit_code_ = code;
      // During a stop the others keep their grace: a shell dies at once, while its child saves.
      if (!cause_) kill_at_ = os::uptime() + straggler_grace;
      cause_ = cause_.value_or(Ending::exited);
    }
    has_children_ = pid == 0 || errno != ECHILD;
    only_orphans_ = !has_children_ && order_.room && !orphans_in(*order_.room).empty();
    has_children_ |= only_orphans_;
  }

  Progress read_record() const { return record_.progress().value_or(Progress{}); }

  // The first cause stands. A later one can only shorten the grace.
  void terminate(Ending cause, Duration grace) {
    if (!cause_) signal_all({SIGTERM, SIGCONT});
    visits_->on_stop();
    cause_ = cause_.value_or(cause);
    kill_at_ = std::min(kill_at_, os::uptime() + grace);
  }

  std::set<pid_t> processes() const {
    std::set<pid_t> all = os::descendants_of({getpid()});
    if (order_.room) all.merge(orphans_in(*order_.room));
    return all;
  }

  void signal_all(std::initializer_list<int> signals) const {
    for (const pid_t pid : processes()) {
      for (const int signal : signals) kill(pid, signal);
    }
  }

  // False once the pipe is empty.
  bool copy_output(os::Fd& pipe, Stream stream) {
    std::array<char, 64 << 10> buffer;
    const ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
    if (size == 0) pipe = {};
    if (size <= 0) return false;
    const std::string_view output(buffer.data(), size);
    log_.write(stream, output);
    visits_->on_output(output);
    pacer_->on_output(stream, output);
    return true;
  }

  // Bounded, since the job may have handed the pipe to a process that is not its own.
  void drain(os::Fd& pipe, Stream stream) {
    for (int reads = 0; pipe && reads < 256; ++reads) {
      if (!copy_output(pipe, stream)) return;
    }
  }

  AttemptEnd outcome() const {
    if (failure_) return *failure_;
    AttemptEnd end = {.how = cause_.value_or(Ending::exited), .exit_code = exit_code_};
    if (end.how == Ending::out_of_memory) {
      end.detail = text(
          "it got past its slice of {} and used {} of the card, so it was stopped; ask for a "
          "larger slice",
          mib(order_.launch.slice->memory_mib), rough_size(mib(*overuse_mib_)));
    }
    if (end.how == Ending::exited && exit_code_ != 0 && cgroup_.ran_out_of_memory()) {
      end.how = Ending::out_of_memory;
      end.detail = text("it needed more than its {} of memory; ask for more with --memory",
                        order_.launch.memory);
    }
    if (end.how == Ending::fenced) end.detail = fenced_while_running;
    if (has_children_) {
      end.detail = text("some of its processes outlived SIGKILL by {}, and may still hold cards",
                        duration_text(kill_patience));
    }
    return end;
  }

  // The kernel can count a process for a moment after it has been reaped.
  void remove_cgroup() const {
    for (Duration pause = 1ms; !cgroup_.remove() && pause < 1s; pause *= 2) {
      cgroup_.kill();
      std::this_thread::sleep_for(pause);
    }
  }

  const AttemptRecord& record_;
  Order order_;
  const os::SignalQueue& signals_;
  const Time booted_ = os::now() + Duration(order_.clock_offset_ms) - os::uptime();
  Cgroup cgroup_;
  LogWriter log_;

  os::Fd lifeline_;               // its room ends when this is closed
  bool prepared_ = false;         // if only in part
  std::optional<Visits> visits_;  // from just before its command starts
  std::optional<Pacer> pacer_;    // from before its steps
  JobProcess job_;
  std::optional<Lease> lease_;
  std::optional<Duration> time_limit_ = order_.launch.time_limit;
  std::optional<IdleNotice> idle_;
  bool timed_out_ = false;
  bool has_children_ = true;
  bool only_orphans_ = false;  // in its room
  std::optional<std::int64_t> overuse_mib_;
  std::optional<AttemptEnd> failure_;  // if the program never began
  std::optional<Ending> cause_;
  std::optional<int> exit_code_;

  // In terms of os::uptime.
  Duration started_at_{};
  Duration kill_at_ = never;
  Duration give_up_at_ = never;
  Duration sign_of_life_at_ = os::uptime() + sign_of_life_interval;
};

// The slot's space is reserved, but a file system that copies on write may need some all the same.
Status record_end(const AttemptRecord& record, const AttemptEnd& end) {
  Status written = record.write_end(end);
  for (Duration waited{}; !written && waited < 1h; waited += 1s) {
    std::this_thread::sleep_for(1s);
    written = record.write_end(end);
  }
  return written;
}

}  // namespace

Status supervise(const AttemptRecord& record) {
  // Only the record can end an attempt, so a signal meant for every gpuyard program does no harm.
  const os::SignalQueue signals = TRY(
      os::SignalQueue::create({SIGCHLD, news_signal, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ}));
  const Order order = TRY(record.order());

  if (Status claimed = record.claim(); !claimed) {
    if (claimed.error().fault == Fault::conflict) return claimed;
    return record.write_end({.at = os::now() + Duration(order.clock_offset_ms),
                             .how = Ending::declined,
                             .detail = claimed.error().message});
  }
  return record_end(record, Supervisor(record, order, signals).run());
}

}  // namespace gpuyard::agent
