// What the `after` of new jobs refers to. For this folder only.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "control/state.h"

namespace gpuyard::control {

// A name means the job of that name in the batch, or else the same user's latest.
class Dependencies {
 public:
  Dependencies(const State& state, const std::vector<Submission>& batch);

  // Fills in `after` of one of the batch. Says why its turn cannot come, if so.
  Result<std::optional<std::string>> resolve(Submission& submission) const;

  // Once all are resolved: the place in the batch of one that would wait for ever.
  std::optional<std::size_t> on_a_cycle() const;

 private:
  Result<JobId> find(const Submission& asking, const std::string& reference) const;
  Result<Verdict> verdict(const JobId& ref) const;

  const State& state_;
  const std::vector<Submission>& batch_;
  std::multimap<std::string, SubmissionId> named_;
};

}  // namespace gpuyard::control
