#include "sched/task.h"

#include <algorithm>

#include "sched/market.h"

namespace gpuyard::sched {
namespace {

// Under `queue: shortest` a job queues as if it had come this many of its run times later. So it is
// overtaken by shorter ones, but not for ever.
constexpr int run_times_later = 8;
constexpr Duration unknown_run = 24h;

// Jobs that differ in nothing that counts stand in one line, so most have none.
std::optional<Task> task_of(const View& view, const Submission& submission) {
  const JobSpec& spec = submission.spec;
  const bool known =
      submission.subject && view.yard.experience.find(*submission.subject) != nullptr;
  if (!known && !spec.profile && !spec.work && !spec.movable && !spec.deadline && !spec.max_cost &&
      spec.data.empty())
    return std::nullopt;
  Task task{.subject = submission.subject.value_or(""),
            .profile = spec.profile,
            .in_units = spec.work.has_value(),
            .left = spec.work.value_or(1),
            .movable = spec.movable,
            .flexible = spec.flexible,
            .patient = !spec.start_within && !spec.interactive && !submission.service,
            .max_cost = spec.max_cost,
            .data = spec.data};
  if (spec.deadline) task.deadline = spec.deadline->at;
  if (spec.deadline || view.rules.order == QueueOrder::shortest)
    task.submitted = submission.submitted;
  return task;
}

void give_turn(const View& view, const Submission& submission, Demand& demand) {
  if (view.rules.order != QueueOrder::shortest) return;
  Duration run = demand.time_limit.value_or(unknown_run);
  if (demand.task) {
    const Market market({view, demand});
    if (!market.offers.empty() && market.offers.front().run) {
      run = std::min(demand.time_limit.value_or(Duration::max()),
                     *std::ranges::min(market.offers, {}, &Offer::run).run);
    }
  }
  demand.turn = submission.submitted + run * run_times_later;
}

}  // namespace

Demand demand_of(const View& view, const Submission& submission) {
  Demand demand = demand_of(submission);
  demand.task = task_of(view, submission);
  give_turn(view, submission, demand);
  return demand;
}

Demand demand_of(const View& view, const Job& job) {
  Demand demand = demand_of(job);
  demand.task = task_of(view, *job.submission);
  for (const Attempt& attempt : job.attempts) {
    if (!demand.task || !attempt.end || !attempt.start) continue;
    Task& task = *demand.task;
    // Only a later attempt shows what it takes to resume.
    if (task.has_run && attempt.headway)
      task.restart = attempt.headway->warm_up.value_or(task.restart);
    task.has_run = true;
    task.max_cost.reset();
    // It was stopped on the understanding that it would lose nothing.
    demand.tether =
        attempt.outcome == Outcome::moved ? reach_of(view, job.spec(), attempt) : std::nullopt;
  }
  if (demand.task) demand.task->left -= job.done.value_or(0);
  give_turn(view, *job.submission, demand);
  return demand;
}

std::optional<Bounds> reach_of(const View& view, const JobSpec& spec, const Attempt& attempt) {
  const auto found = view.config.clusters.find(attempt.cluster);
  if (found == view.config.clusters.end()) return std::nullopt;
  const Cluster& own = found->second;
  const bool in_a_copy = spec.caller.upload && spec.caller.upload->insisted;
  Bounds reach;
  if (spec.workdir && is_shared(own, *spec.workdir) && !in_a_copy) {
    for (const auto& [name, other] : view.config.clusters) {
      const bool same_files = own.file_system && other.file_system == own.file_system &&
                              is_shared(other, *spec.workdir);
      if (name == own.name || same_files) reach.clusters.push_back(name);
    }
    return reach;
  }
  // Simulated nodes are all one machine.
  const auto first = view.yard.hosts.find(attempt.granted.front().node_id);
  if (first == view.yard.hosts.end() ||
      (first->second.node.inventory.simulated && own.shared_paths.empty() && !in_a_copy))
    return std::nullopt;
  for (const Member& member : attempt.granted) reach.nodes.insert(member.node_id);
  return reach;
}

}  // namespace gpuyard::sched
