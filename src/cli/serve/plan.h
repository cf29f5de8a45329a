// From a model and some flags to a whole service, with the reasons.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/session.h"
#include "sizing/memory.h"

namespace gpuyard::cli {

struct ServePlan {
  ServiceSpec service;
  std::optional<sizing::Facts> facts;  // these two unless the model could not be read
  std::optional<sizing::Memory> memory;
  std::vector<std::string> reasons;
};

// Fails with Fault::conflict if the pool has no node for it, so that another may be tried.
using Trial = std::function<Status(const ServiceSpec&)>;

// `counted` is whether its `gpus` has a number, and not only models.
Result<ServePlan> plan_model(Session& session, ServiceSpec service, bool counted,
                             const Trial& trial);

}  // namespace gpuyard::cli
