// Why a job is in the state that it is in.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "control/state.h"

namespace gpuyard::control {

// Answers for many jobs at one moment, looking over the nodes only once for each kind of demand.
class Reasons {
 public:
  Reasons(const State& state, Time now) : state_(state), now_(now) {}

  // Always something for a queued job.
  std::optional<std::string> of(const Job& job);

 private:
  const State& state_;
  Time now_;
  std::map<sched::Demand, std::string> by_demand_;
};

}  // namespace gpuyard::control
