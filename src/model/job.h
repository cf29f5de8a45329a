// A job in the pool: what was submitted, and what has become of it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/attempt.h"
#include "model/job_spec.h"
#include "model/settings.h"

namespace gpuyard {

// What the elements of an array share. It never changes.
struct Submission {
  SubmissionId id;
  std::string user;
  std::int64_t user_number = 0;
  std::optional<std::string> unix_account;
  Time submitted;
  JobSpec spec;  // with name, team, gpus and grace filled in, and workdir resolved
  std::vector<JobId> after;
  Variants variants;  // of its environment as that then was, for the runtimes that it may go to
  std::optional<std::string> subject;  // the key under which its speed is learned
  std::optional<std::string> service;  // of which it is a replica

  const std::string& team() const { return *spec.team; }
};

enum class JobState : std::uint8_t {
  queued,
  starting,
  running,
  stopping,
  succeeded,
  failed,
  cancelled,
  expired,
  rejected,
};
constexpr auto names_of(JobState /*unused*/) {
  return names("queued", "starting", "running", "stopping", "succeeded", "failed", "cancelled",
               "expired", "rejected");
}

constexpr bool finished(JobState state) {
  return state >= JobState::succeeded;
}

// Keeps a queued job from starting.
struct Hold {
  std::string by;
  Role role = Role::member;  // nobody of a lesser one may release it
};

struct Job {
  JobId id;
  std::shared_ptr<const Submission> submission;
  JobState state = JobState::queued;
  std::optional<std::string> reason;  // for its last change of state, unless that speaks for itself
  std::vector<Attempt> attempts;
  int failures = 0;                  // its own, which use up retries
  int mishaps = 0;                   // attempts that a node declined or lost
  std::optional<Time> not_before;    // it is backing off
  std::vector<NodeId> awaits_nodes;  // on which an earlier attempt may still be running
  std::optional<Hold> hold;
  std::optional<Duration> new_time;  // these two replace what was submitted
  std::optional<int> new_priority;
  std::optional<Role> cut_by;  // the highest that has lowered either; no lesser one may raise them
  std::optional<Time> finished_at;
  // Of its `work`, or else of 1, as far as its checkpoint goes.
  std::optional<double> done;
  std::optional<Time> put_off_at;  // when it could first have started, but waited for cheaper hours
  std::vector<Transfer> transfers;

  const JobSpec& spec() const { return submission->spec; }
  std::optional<Duration> time_limit() const { return new_time ? new_time : spec().time; }
  int priority() const { return new_priority.value_or(spec().priority); }
  // The attempt that has not ended, if there is one.
  Attempt* current();
  const Attempt* current() const;
};

std::string name_of(const Job& job);  // "train", or "train[3]"

inline constexpr int exit_timeout = 124;
inline constexpr int exit_never_ran = 125;
inline constexpr int exit_cancelled = 130;

// What `run` and `wait` exit with; nothing until the job has finished.
std::optional<int> exit_status(const Job& job);

}  // namespace gpuyard
