#include "sched/queue.h"

#include <algorithm>
#include <utility>

namespace gpuyard::sched {

void Queue::add(const JobId& job, const Demand& demand) {
  const auto [entry, fresh] = lines_.try_emplace(demand);
  std::set<JobId>& jobs = entry->second.jobs;
  const bool to_try = fresh || heads_to_try_.erase(*jobs.begin()) > 0;
  jobs.insert(job);
  INVARIANT(line_of_.emplace(job, entry).second);
  if (to_try) heads_to_try_.insert(*jobs.begin());
}

void Queue::remove(const JobId& job) {
  const auto found = line_of_.extract(job);
  if (!found) return;
  std::set<JobId>& jobs = found.mapped()->second.jobs;
  const bool to_try = heads_to_try_.erase(job) > 0;
  jobs.erase(job);
  if (jobs.empty()) {
    lines_.erase(found.mapped());
  } else if (to_try) {
    heads_to_try_.insert(*jobs.begin());
  }
}

void Queue::node_changed(NodeId node) {
  changed_.insert(node);
  try_every_line_ = true;
}

void Queue::rules_changed() {
  for (auto& [_, line] : lines_) line.try_everywhere = true;
  try_every_line_ = true;
}

std::optional<Grant> Queue::next(const View& view) {
  if (std::exchange(try_every_line_, false)) {
    for (const auto& [_, line] : lines_) heads_to_try_.insert(*line.jobs.begin());
  }
  while (!heads_to_try_.empty()) {
    const JobId head = *heads_to_try_.begin();
    auto& [demand, line] = *line_of_.at(head);
    if (auto placement = place(view, demand, line.try_everywhere ? nullptr : &changed_)) {
      return Grant{head, *std::move(placement)};
    }
    line.try_everywhere = false;
    heads_to_try_.erase(head);
  }
  changed_.clear();
  return std::nullopt;
}

bool Queue::any_needs_default_runtime() const {
  return std::ranges::any_of(lines_,
                             [](const auto& line) { return line.first.needs_default_runtime(); });
}

std::size_t Queue::ahead_of(const JobId& job) const {
  const std::set<JobId>& jobs = line_of_.at(job)->second.jobs;
  return std::distance(jobs.begin(), jobs.find(job));
}

}  // namespace gpuyard::sched
