// Taking a set of documents, whole or not at all.
#pragma once

#include <optional>
#include <vector>

#include "control/admission.h"

namespace gpuyard::control {

struct Replacement {
  std::optional<Setting> before;
  Setting after;
};

struct ApplyPlan {
  Config config;  // as it would be
  std::vector<Replacement> settings;
  std::vector<Admission> jobs;
  std::vector<std::string> warnings;
  ByName<Revision> revisions;  // of the services whose replicas are to be made anew
};

// Finds all that is wrong, and changes nothing. Nodes and events are left to the caller. The jobs
// are `user`'s.
Result<ApplyPlan> plan_apply(const State& state, const User& user,
                             const std::vector<Document>& documents, Time now);

void carry_out(State& state, const ApplyPlan& plan, Time now);

}  // namespace gpuyard::control
