// Turning what a user asks for into submissions, and those into jobs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/state.h"
#include "model/document.h"

namespace gpuyard::control {

inline constexpr std::size_t max_unfinished_jobs = 1'000'000;

struct JobRequest {
  const JobSpec* spec;
  const Origin* origin;
  const std::string* service = nullptr;  // if it is a replica
  Variants variants;                     // of that one's engine
};

struct Admission {
  std::shared_ptr<const Submission> submission;
  std::optional<std::string> rejection;  // why no node could ever run it, or its turn cannot come
};

// Checks jobs that come together, and may name one another in `after`, against `config`. It changes
// nothing; the ids that it gives hold until the state next changes.
Result<std::vector<Admission>> admit(const State& state, const Config& config, const User& user,
                                     const std::vector<JobRequest>& requests, Time now);

void enter(State& state, const std::vector<Admission>& admissions, Time now);

}  // namespace gpuyard::control
