// Commits kept in memory, in place of a database.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/changes.h"

namespace gpuyard::sim {

class MemoryStore final : public control::Archive {
 public:
  void commit(const control::Changes& changes);
  // What a server that started now would load.
  control::Stored load() const;

  const std::map<JobId, Job>& jobs() const { return jobs_; }
  const std::vector<LedgerEntry>& ledger() const { return ledger_; }

  Result<control::Verdict> verdict(const JobId& ref) const override;
  Result<std::optional<SubmissionId>> latest(const std::string& user,
                                             const std::string& name) const override;

 private:
  control::Counters counters_;
  std::map<std::pair<Kind, std::string>, Setting> settings_;
  std::map<NodeId, Node> nodes_;
  std::map<JobId, Job> jobs_;
  std::map<std::pair<std::string, std::string>, SubmissionId> latest_;
  std::vector<LedgerEntry> ledger_;
  Experience experience_;
  ByName<Deployment> deployments_;
};

}  // namespace gpuyard::sim
