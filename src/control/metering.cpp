#include "control/metering.h"

namespace gpuyard::control {
namespace {

constexpr std::int64_t settle_every_seconds = 3600;
// An end that was just reached may not have been reported yet.
constexpr Duration settle_margin = 1min;

}  // namespace

void bill(State& state, Job& job, Attempt& attempt, Time until) {
  for (LedgerEntry& entry : unbilled(job, attempt, until)) {
    state.changes.ledger.push_back(std::move(entry));
  }
  attempt.billed_seconds = charged_seconds(attempt, until);
  state.changed_jobs.insert(job.id);
}

void settle(State& state, NodeId node, Time heard) {
  const Time until = heard - settle_margin;
  for (const AttemptId& id : state.tenancies.at(node).attempts) {
    Job& job = state.jobs.at(id.job);
    Attempt& attempt = *job.current();
    if (charged_seconds(attempt, until) - attempt.billed_seconds >= settle_every_seconds) {
      bill(state, job, attempt, until);
    }
  }
}

Time accrued_until(const State& state, const Attempt& attempt, Time now) {
  const sched::Host& host = state.hosts.at(attempt.granted.front().node_id);
  if (host.presence != sched::Presence::offline) return now;
  return host.node.last_heard.value_or(attempt.granted_at);
}

std::vector<LedgerEntry> accrued(const State& state, Time now) {
  std::vector<LedgerEntry> entries;
  for (const auto& [_, tenancy] : state.tenancies) {
    for (const AttemptId& id : tenancy.attempts) {
      const Job& job = state.jobs.at(id.job);
      const Attempt& attempt = *job.current();
      for (LedgerEntry& entry : unbilled(job, attempt, accrued_until(state, attempt, now))) {
        entries.push_back(std::move(entry));
      }
    }
  }
  return entries;
}

}  // namespace gpuyard::control
