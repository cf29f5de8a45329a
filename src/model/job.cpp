#include "model/job.h"

namespace gpuyard {

Attempt* Job::current() {
  return attempts.empty() || attempts.back().phase == Phase::ended ? nullptr : &attempts.back();
}

const Attempt* Job::current() const {
  return const_cast<Job*>(this)->current();
}

std::string name_of(const Job& job) {
  const std::string& name = *job.spec().name;
  return job.id.index ? text("{}[{}]", name, *job.id.index) : name;
}

std::optional<int> exit_status(const Job& job) {
  if (!finished(job.state)) return std::nullopt;
  if (job.state == JobState::succeeded) return 0;
  if (job.state == JobState::cancelled) return exit_cancelled;
  if (job.attempts.empty() || !job.attempts.back().start) return exit_never_ran;
  const Attempt& last = job.attempts.back();
  if (last.outcome == Outcome::timeout) return exit_timeout;
  const bool own_fault = last.outcome == Outcome::failed && last.exit_code.value_or(0) != 0;
  return own_fault ? *last.exit_code : exit_never_ran;
}

}  // namespace gpuyard
