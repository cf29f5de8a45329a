#include "control/attempts.h"

#include <algorithm>

#include "control/jobs.h"
#include "control/launch.h"
#include "control/metering.h"

namespace gpuyard::control {
namespace {

constexpr int max_mishaps = 20;
constexpr Duration max_backoff = 5min;

void vacate(State& state, const Attempt& attempt) {
  for (const Member& member : attempt.granted) {
    state.hosts.at(member.node_id).release(attempt.id, member);
    state.tenancies.at(member.node_id).attempts.erase(attempt.id);
    state.queue.node_changed(member.node_id);
  }
}

Outcome outcome_of(const Attempt& attempt, const AttemptEnd& end) {
  switch (end.how) {
    case Ending::exited: return end.exit_code == 0 ? Outcome::succeeded : Outcome::failed;
    case Ending::stopped: return attempt.stopped_as.value_or(Outcome::lost);
    case Ending::timed_out: return Outcome::timeout;
    case Ending::vanished: return Outcome::lost;
    default: return Outcome::failed;
  }
}

std::string cause_of(const Job& job, const AttemptEnd& end) {
  if (end.how == Ending::stopped && job.reason) return *job.reason;
  if (end.how == Ending::timed_out && job.spec().time) {
    return text("it reached its time limit of {}", duration_text(*job.spec().time));
  }
  if (end.detail) return *end.detail;
  if (end.how == Ending::out_of_memory) return "it ran out of memory";
  if (end.how == Ending::exited) return text("it exited with status {}", end.exit_code.value_or(1));
  return "its node lost track of it";
}

// After an attempt that the pool or a node cut short, which uses up no retry.
JobState after_interruption(Job& job, Ending how, std::string& reason, Time now) {
  const Attempt& attempt = job.attempts.back();
  if (!job.spec().requeue && (attempt.start || how == Ending::vanished)) return JobState::failed;
  if (attempt.outcome == Outcome::evicted) return JobState::queued;
  if (++job.mishaps >= max_mishaps) {
    reason = text("given up after {} attempts that nodes declined or lost; the last: {}",
                  max_mishaps, reason);
    return JobState::failed;
  }
  if (job.mishaps > 1 || how == Ending::declined) {
    job.not_before = now + std::min<Duration>(1s * (1 << (job.mishaps - 1)), max_backoff);
  }
  return JobState::queued;
}

JobState state_after(Job& job, Ending how, std::string& reason, Time now) {
  const Attempt& attempt = job.attempts.back();
  const bool cancelled = attempt.stopped_as == Outcome::cancelled;
  if (attempt.outcome == Outcome::succeeded) return JobState::succeeded;
  switch (how) {
    case Ending::exited:
    case Ending::out_of_memory:
      return ++job.failures <= job.spec().retries && !cancelled ? JobState::queued
                                                                : JobState::failed;
    case Ending::timed_out:
    case Ending::unrunnable: return JobState::failed;
    default:
      if (!cancelled) return after_interruption(job, how, reason, now);
      reason = job.reason.value_or(reason);
      return JobState::cancelled;
  }
}

// Whatever a node's clock says, the attempt began between its grant and this report.
void record_start(Attempt& attempt, Time at, Time now) {
  attempt.start = std::max(std::min(at, now), attempt.granted_at);
  attempt.observed = attempt.granted;
}

// Records and bills the end of the job's last attempt, and moves the job on.
void conclude(State& state, Job& job, const AttemptEnd& end, Time now, bool may_still_run) {
  Attempt& attempt = job.attempts.back();
  const Time start = attempt.start.value_or(attempt.granted_at);
  const Time billed_until = from_unix_seconds(unix_seconds(start) + attempt.billed_seconds);
  attempt.end = std::max({std::min(end.at, now), start, billed_until});
  attempt.phase = Phase::ended;
  attempt.outcome = outcome_of(attempt, end);
  attempt.exit_code = end.exit_code;
  attempt.log_bytes = end.log_bytes;
  std::string reason = cause_of(job, end);
  attempt.detail = attempt.outcome == Outcome::succeeded ? std::nullopt : std::optional(reason);
  bill(state, job, attempt, now);

  const JobState next = state_after(job, end.how, reason, now);
  // Two copies of a job would ruin one shared folder.
  if (next == JobState::queued && may_still_run &&
      is_shared(state.config->clusters.at(attempt.cluster), job.spec().workdir.value_or(""))) {
    job.awaits_node = attempt.granted.front().node_id;
  }
  become(state, job, next, next == JobState::succeeded ? std::nullopt : std::optional(reason), now);
}

}  // namespace

void occupy(State& state, const Attempt& attempt) {
  for (const Member& member : attempt.granted) {
    state.hosts.at(member.node_id).take(attempt.id, member);
    state.tenancies.at(member.node_id).attempts.insert(attempt.id);
  }
}

void start_attempt(State& state, const sched::Grant& grant, Time now) {
  Job& job = state.jobs.at(grant.job);
  const Member& member = grant.placement.member;
  const sched::Host& host = state.hosts.at(member.node_id);
  INVARIANT(job.state == JobState::queued && host.presence == sched::Presence::online);
  INVARIANT(host.free_cpus() >= member.cpus && host.free_memory() >= member.memory);

  job.attempts.push_back({.id = {job.id, static_cast<int>(job.attempts.size()) + 1},
                          .cluster = grant.placement.cluster,
                          .granted = {member},
                          .score = grant.placement.terms,
                          .granted_at = now});
  occupy(state, job.attempts.back());
  become(state, job, JobState::starting, std::nullopt, now);
  repeat_order(state, job);
}

void attempt_began(State& state, Job& job, Time at, Time now) {
  Attempt& attempt = *job.current();
  if (attempt.start) return;
  record_start(attempt, at, now);
  state.changed_jobs.insert(job.id);
  if (attempt.phase == Phase::stopping) return;
  attempt.phase = Phase::running;
  become(state, job, JobState::running, std::nullopt, now);
}

void stop_attempt(State& state, Job& job, Outcome as, const std::string& reason, Time now) {
  Attempt& attempt = *job.current();
  if (attempt.stopped_as == Outcome::cancelled) return;
  attempt.stopped_as = as;
  attempt.phase = Phase::stopping;
  become(state, job, JobState::stopping, reason, now);
  repeat_order(state, job);
}

void repeat_order(State& state, const Job& job) {
  const Attempt& attempt = *job.current();
  const NodeId node = attempt.granted.front().node_id;
  if (attempt.phase == Phase::granted) {
    state.changes.orders.push_back({node, launch_of(*state.config, job, attempt)});
  } else if (attempt.phase == Phase::stopping) {
    state.changes.orders.push_back({node, StopOrder{attempt.id, *job.spec().grace}});
  }
}

void end_attempt(State& state, Job& job, const AttemptEnd& end, Time now, bool may_still_run) {
  vacate(state, *job.current());
  conclude(state, job, end, now, may_still_run);
}

void take_late_end(State& state, NodeId node, const AttemptReport& report, Time now) {
  const auto found = state.jobs.find(report.attempt.job);
  if (found == state.jobs.end() || found->second.attempts.empty()) return;
  Job& job = found->second;
  Attempt& last = job.attempts.back();
  const Ending how = report.end->how;
  const bool by_itself =
      how == Ending::exited || how == Ending::timed_out || how == Ending::out_of_memory;
  if (!by_itself || !report.started || last.id != report.attempt || last.outcome != Outcome::lost ||
      last.granted.front().node_id != node) {
    return;
  }
  if (!last.start) record_start(last, *report.started, now);
  conclude(state, job, *report.end, now, /*may_still_run=*/false);
}

}  // namespace gpuyard::control
