// An attempt as the order that starts it.
#pragma once

#include "model/config.h"
#include "model/job.h"

namespace gpuyard::control {

Launch launch_of(const Config& config, const Job& job, const Attempt& attempt);

}  // namespace gpuyard::control
