#include "control/advance.h"

#include "control/attempts.h"
#include "control/jobs.h"
#include "control/nodes.h"
#include "control/settings.h"
#include "control/why.h"

namespace gpuyard::control {
namespace {

template <class Subject>
std::optional<Subject> take_due(std::set<std::pair<Time, Subject>>& timers, Time now) {
  if (timers.empty() || timers.begin()->first > now) return std::nullopt;
  return timers.extract(timers.begin()).value().second;
}

void choose_runtime_if_needed(State& state) {
  if (state.config->pool.default_runtime || !state.queue.any_needs_default_runtime()) return;
  Pool pool = state.config->pool;
  pool.default_runtime = natural_runtime(state);
  if (pool.default_runtime) put_settings(state, {pool});
}

}  // namespace

void advance(State& state, Time now) {
  while (const auto node = take_due(state.losses, now)) {
    lose_node(state, *node,
              text("{} was silent for {}", state.hosts.at(*node).node.name,
                   duration_text(silence_that_loses)),
              now);
  }
  while (const auto id = take_due(state.backoffs, now)) {
    Job& job = state.jobs.at(*id);
    job.not_before.reset();
    offer(state, job);
  }
  choose_runtime_if_needed(state);
  while (const auto grant = state.queue.next(state.view(now))) start_attempt(state, *grant, now);

  // Last, so that `start_within: 0s` has had its one chance.
  Reasons reasons(state, now);
  while (const auto id = take_due(state.expiries, now)) {
    Job& job = state.jobs.at(*id);
    become(state, job, JobState::expired,
           text("it did not start within {} ({})", duration_text(*job.spec().start_within),
                *reasons.of(job)),
           now);
  }
}

std::optional<Time> next_deadline(const State& state) {
  std::optional<Time> next;
  const auto consider = [&](const auto& timers) {
    if (!timers.empty() && (!next || timers.begin()->first < *next)) next = timers.begin()->first;
  };
  consider(state.losses);
  consider(state.backoffs);
  consider(state.expiries);
  return next;
}

}  // namespace gpuyard::control
