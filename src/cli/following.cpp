#include "cli/following.h"

#include <unistd.h>

#include "base/text.h"
#include "os/file.h"
#include "os/system.h"
#include "protocol/log_frames.h"

namespace gpuyard::cli {
namespace {

using reports::JobRecord;

void pass_on(protocol::Stream stream, std::string_view output) {
  if (stream == protocol::Stream::out) return os::print(output);
  const std::string note = stream == protocol::Stream::note ? printable_lines(output) : "";
  (void)os::write_all(STDERR_FILENO, note.empty() ? output : note, "stderr");
}

Result<JobRecord> print_attempts(Session& session, const JobId& id, bool follow) {
  for (int number = 1;; ++number) {
    const std::int64_t printed = TRY(print_log(session, {id, number}, follow));
    JobRecord job = TRY(fetch_job(session, to_text(id)));
    if (number <= std::ssize(job.attempts) && printed < job.attempts[number - 1].log_bytes) {
      os::tell(text("gpuyard: the rest of this log has not yet come from {}",
                    job.attempts[number - 1].placement.at(0).node));
    }
    if (number >= std::ssize(job.attempts) && (!follow || finished(job.state))) return job;
    os::tell(text("gpuyard: attempt {} of job {} ended: {}", number, id,
                  job.attempts.at(number - 1).detail.value_or("another follows")));
  }
}

}  // namespace

Result<JobRecord> fetch_job(Session& session, const std::string& job) {
  return codec::from_json<JobRecord>(TRY(session.get(api_path({"jobs", job}))));
}

Result<std::int64_t> print_log(Session& session, const AttemptId& attempt, bool follow) {
  protocol::FrameReader frames;
  std::int64_t offset = 0;
  const auto query = [&] {
    return net::Fields{{"attempt", std::to_string(attempt.number)},
                       {"follow", follow ? "true" : "false"},
                       {"frames", "true"},
                       {"offset", std::to_string(offset)}};
  };
  TRY(session.stream(api_path({"jobs", to_text(attempt.job), "logs"}), query,
                     [&](std::string_view bytes) {
                       offset += std::ssize(bytes);
                       frames.feed(bytes, pass_on);
                     }));
  return offset;
}

Result<JobRecord> print_logs(Session& session, const JobRecord& job, bool follow) {
  if (!job.array || job.id.index) return print_attempts(session, job.id, follow);
  for (int index = 0; index < *job.array; ++index) {
    TRY(print_attempts(session, {job.id.submission, index}, follow));
  }
  return fetch_job(session, to_text(job.id));
}

Result<JobRecord> await_end(Session& session, const JobId& job) {
  TRY(session.stream(
      api_path({"jobs", to_text(job), "events"}), [] { return net::Fields(); },
      [](std::string_view /*event*/) {}));
  return fetch_job(session, to_text(job));
}

int conclude(const JobRecord& job) {
  if (job.state != JobState::succeeded) {
    os::tell(text("gpuyard: job {} {}: {}", job.id, job.state,
                  job.reason.value_or("no reason was given")));
  }
  return job.exit_status.value_or(exit_never_ran);
}

}  // namespace gpuyard::cli
