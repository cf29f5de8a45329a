// What a simulation comes to.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/job_records.h"

namespace gpuyard::sim {

struct Summary {
  std::int64_t end = 0;
  reports::StateCounts jobs;
  int cards = 0;
  std::int64_t card_seconds = 0;
  std::optional<double> utilization;      // card-seconds held, of all that there were
  std::optional<double> mean_wait;        // from submission to the first start
  std::optional<double> mean_completion;  // from submission to success
  Money cost;
  std::string currency;
};

struct SimOutcome {
  std::vector<reports::JobRecord> jobs;
  Summary summary;
};

SimOutcome outcome_of(const control::State& state, const std::map<JobId, Job>& jobs, Time end);

// A table of the jobs, and the summary.
std::string to_text(const SimOutcome& outcome);

}  // namespace gpuyard::sim

namespace gpuyard::codec {

const Type& describe(Tag<sim::Summary>);
const Type& describe(Tag<sim::SimOutcome>);

}  // namespace gpuyard::codec
