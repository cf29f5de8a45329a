#include "control/why.h"

#include "control/jobs.h"
#include "sched/explain.h"

namespace gpuyard::control {

std::optional<std::string> Reasons::of(const Job& job) {
  if (const Attempt* attempt = job.current()) {
    const sched::Host& host = state_.hosts.at(attempt->granted.front().node_id);
    if (host.presence != sched::Presence::offline) return job.reason;
    return text("{} is offline, so this may be out of date", host.node.name);
  }
  if (job.state != JobState::queued) return job.reason;
  if (const auto dependency = awaited_dependency(state_, job)) {
    return text("waiting for job {} to succeed", *dependency);
  }
  if (job.awaits_node) {
    return text(
        "waiting for {} to return or be removed: it may still be running there, in a "
        "shared folder",
        state_.hosts.at(*job.awaits_node).node.name);
  }
  if (job.not_before) {
    return text("trying again in {}, after: {}",
                rough_duration(std::max(*job.not_before - now_, {})),
                job.reason.value_or("a failed launch"));
  }
  const auto [known, fresh] = by_demand_.try_emplace(sched::demand_of(*job.submission));
  if (fresh) known->second = sched::summary(sched::explain(state_.view(now_), known->first));
  return known->second;
}

}  // namespace gpuyard::control
