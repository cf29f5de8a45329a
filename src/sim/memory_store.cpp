#include "sim/memory_store.h"

namespace gpuyard::sim {

void MemoryStore::commit(const control::Changes& changes) {
  counters_ = changes.counters.value_or(counters_);
  for (const auto& [setting, erased] : changes.settings) {
    const std::pair key(kind_of(setting), name_of(setting));
    settings_.erase(key);
    if (!erased) settings_.emplace(key, setting);
  }
  for (const Node& node : changes.nodes) nodes_[node.id] = node;
  for (const Node& node : changes.removed_nodes) nodes_.erase(node.id);
  for (const auto& made : changes.submissions) latest_[{made->user, *made->spec.name}] = made->id;
  for (const auto& [id, job] : changes.jobs) jobs_[id] = job;
  for (const auto& [key, subject] : changes.subjects) {
    experience_.subjects.erase(key);
    if (subject) experience_.subjects.emplace(key, *subject);
  }
  for (const Bandwidth& measured : changes.bandwidths) {
    experience_.bandwidths[{measured.one, measured.other}] = measured;
    if (measured.gbps == 0) experience_.bandwidths.erase({measured.one, measured.other});
  }
  for (const auto& [name, deployment] : changes.deployments) {
    deployments_.erase(name);
    if (deployment) deployments_.emplace(name, *deployment);
  }
  ledger_.insert(ledger_.end(), changes.ledger.begin(), changes.ledger.end());
}

control::Stored MemoryStore::load() const {
  control::Stored stored{.counters = counters_, .experience = experience_};
  for (const auto& [_, setting] : settings_) stored.settings.push_back(setting);
  for (const auto& [_, deployment] : deployments_) stored.deployments.push_back(deployment);
  for (const auto& [_, node] : nodes_) stored.nodes.push_back(node);
  for (const auto& [_, job] : jobs_) {
    if (!finished(job.state)) stored.jobs.push_back(job);
  }
  for (const LedgerEntry& entry : ledger_) {
    if (entry.egress || entry.tokens) continue;
    stored.past_use.push_back(
        {entry.team, entry.user,
         in_cards(entry.card.share()) * static_cast<double>(entry.to - entry.from),
         from_unix_seconds((entry.from + entry.to) / 2)});
  }
  return stored;
}

Result<control::Verdict> MemoryStore::verdict(const JobId& ref) const {
  auto verdict = control::Verdict::no_such_job;
  for (auto at = jobs_.lower_bound(ref); at != jobs_.end() && ref.covers(at->first); ++at) {
    if (at->second.state == JobState::succeeded) verdict = control::Verdict::all_succeeded;
    if (at->second.state > JobState::succeeded) return control::Verdict::not_all_succeeded;
  }
  return verdict;
}

Result<std::optional<SubmissionId>> MemoryStore::latest(const std::string& user,
                                                        const std::string& name) const {
  const auto found = latest_.find({user, name});
  return found == latest_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gpuyard::sim
