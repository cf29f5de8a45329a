// What a job gets of its team's secrets.
#pragma once

#include "model/config.h"
#include "model/job_spec.h"

namespace gpuyard::control {

// For a job whose team is filled in: that it has each, and that they fit one environment.
Status check_secrets(const Config& config, const JobSpec& spec);
// As they are now, so that a later attempt gets a value that has been changed.
Environment secrets_of(const Config& config, const JobSpec& spec);

}  // namespace gpuyard::control
