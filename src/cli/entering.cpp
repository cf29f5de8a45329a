#include "cli/entering.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "cli/following.h"
#include "cli/job_flags.h"
#include "cli/output.h"
#include "cli/submission.h"
#include "os/events.h"
#include "protocol/log_frames.h"

namespace gpuyard::cli {
namespace {

using reports::JobRecord;

constexpr Duration first_pause = 10ms;
constexpr Duration longest_pause = 1s;

bool has_begun(const JobRecord& job, int rank) {
  if (finished(job.state)) return true;
  if (job.state == JobState::queued || job.attempts.empty()) return false;
  const auto& members = job.attempts.back().members;
  return rank >= std::ssize(members) || members[rank].began.has_value();
}

// Tells why a job has not begun: its place in the queue, and then what its node is doing for it.
class Commentary {
 public:
  void tell(Session& session, const JobRecord& job, int rank) {
    if (job.state == JobState::queued) {
      if (!std::exchange(queued_, true))
        os::tell(text("gpuyard: job {}: {}", job.id, cell(job.reason)));
      return;
    }
    if (std::exchange(attempt_, job.attempts.size()) != job.attempts.size()) {
      frames_ = {};
      offset_ = 0;
    }
    const std::string more = session
                                 .get(api_path({"jobs", to_text(job.id), "logs"}),
                                      {{"frames", "true"},
                                       {"attempt", std::to_string(attempt_)},
                                       {"rank", std::to_string(rank)},
                                       {"offset", std::to_string(offset_)}})
                                 .value_or("");
    offset_ += more.size();
    std::string notes;
    frames_.feed(more, [&](protocol::Stream stream, std::string_view output) {
      if (stream == protocol::Stream::note) notes += output;
    });
    for (const std::string_view line : split(notes, '\n')) {
      if (!line.empty()) os::tell(text("gpuyard: {}", line));
    }
  }

 private:
  bool queued_ = false;
  std::size_t attempt_ = 0;
  std::size_t offset_ = 0;
  protocol::FrameReader frames_;
};

// Stops early, with the job as it last was, when `interrupt` is readable.
Result<JobRecord> await_beginning(Session& session, JobRecord job, int rank, int interrupt = -1) {
  Commentary commentary;
  for (Duration pause = first_pause; !has_begun(job, rank);
       pause = std::min(pause * 3 / 2, longest_pause)) {
    commentary.tell(session, job, rank);
    if (!os::wait_readable({interrupt}, pause).empty()) break;
    job = TRY(fetch_job(session, to_text(job.id)));
  }
  return job;
}

Result<std::string> submit(Session& session, const os::Arguments& arguments, JobSpec spec) {
  spec.caller = caller_of(arguments);
  if (!spec.workdir && !is_utf8(spec.caller.workdir.value_or(""))) {
    return invalid("this folder's name is not UTF-8; rename it, or give --workdir");
  }
  if (!arguments.on("dry-run")) return submit_job(session, arguments, std::move(spec));
  return session.send("POST", api_path({"dry-run"}), codec::to_json(spec));
}

// Holds interrupts back for as long as it lives, so that none leaves a job behind.
class HeldInterrupts {
 public:
  HeldInterrupts() { pthread_sigmask(SIG_SETMASK, nullptr, &before_); }
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;
  ~HeldInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  static Result<os::SignalQueue> queue() { return os::SignalQueue::create({SIGINT, SIGTERM}); }

 private:
  sigset_t before_ = {};
};

}  // namespace

os::Flag rank_flag() {
  return {"rank", "N", "the member, of a job on several nodes; left out: 0"};
}

Result<int> rank_of(const os::Arguments& arguments) {
  const auto parse = [](std::string_view input) { return parse_integer(input, 0, max_members); };
  return static_cast<int>(TRY(arguments.parsed("rank", parse)).value_or(0));
}

Environment terminal_variables() {
  Environment env;
  for (const char* name : {"TERM", "COLORTERM"}) {
    if (const auto value = os::variable(name); value && is_utf8(*value)) env[name] = *value;
  }
  return env;
}

std::vector<os::Flag> interactive_job_flags() {
  std::vector<os::Flag> flags = job_flags();
  std::erase_if(flags, [](const os::Flag& flag) {
    return flag.name == "array" || flag.name == "tty" || flag.name == "command";
  });
  flags.push_back({"detach", "", "only start it, and print its id", 'd'});
  return flags;
}

Result<JobSpec> interactive_spec(const os::Arguments& arguments,
                                 const std::vector<std::string>& program, const char* name) {
  JobSpec spec = TRY(spec_of(TRY(fields_of(arguments, program))));
  if (!spec.name) spec.name = name;
  if (!arguments.value("interactive")) spec.interactive = true;
  if (!arguments.value("borrow")) spec.borrow = false;
  if (!arguments.value("requeue")) spec.requeue = false;
  return spec;
}

Result<std::optional<JobRecord>> start_interactive(Session& session, const os::Arguments& arguments,
                                                   JobSpec spec) {
  const HeldInterrupts held;
  const os::SignalQueue interrupts = TRY(HeldInterrupts::queue());
  const std::string json = TRY(submit(session, arguments, std::move(spec)));
  if (arguments.on("dry-run")) {
    const auto why = TRY(codec::from_json<api::Why>(json));
    os::print(why_text(why));
    if (why.state != JobState::rejected) return std::nullopt;
    return fail(Fault::conflict, "it would be rejected");
  }
  JobRecord job = TRY(codec::from_json<JobRecord>(json));
  if (arguments.on("detach") && !finished(job.state)) {
    os::print(text("{}\n", job.id));
    return std::nullopt;
  }
  job = TRY(await_beginning(session, job, 0, interrupts.fd()));
  if (interrupts.take().empty()) return job;
  TRY(session.send("POST", api_path({"jobs", to_text(job.id), "cancel"})));
  return TRY(await_end(session, job.id));
}

Result<JobRecord> unless_it_ends_soon(Session& session, const JobId& job, Error error) {
  for (Duration pause = first_pause; pause < 4s; pause *= 2) {
    JobRecord record = TRY(fetch_job(session, to_text(job)));
    if (finished(record.state)) return record;
    os::wait_readable({}, pause);
  }
  error.message += text("; job {0} goes on, and `gpuyard cancel {0}` ends it", job);
  return Failure(std::move(error));
}

Result<int> conclude_with_output(Session& session, const JobRecord& job) {
  if (job.attempts.empty() || !job.attempts.back().began) return conclude(job);
  return conclude(TRY(print_logs(session, job, {.follow = true})));
}

Result<JobRecord> await_entrance(Session& session, const std::string& job, int rank, bool patient) {
  JobRecord record = TRY(fetch_job(session, job));
  const auto look = [&] {
    return session.get(api_path({"jobs", to_text(record.id), "entrance"}),
                       {{"rank", std::to_string(rank)}});
  };
  const auto open = look();
  if (open) return record;
  if (open.error().fault != Fault::conflict || has_begun(record, rank) ||
      (record.state == JobState::queued && !patient)) {
    return Failure(open.error());
  }
  record = TRY(await_beginning(session, record, rank));
  TRY(look());
  return record;
}

}  // namespace gpuyard::cli
