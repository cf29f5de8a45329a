// Finding the service that a request names.
#pragma once

#include "api/route.h"

namespace gpuyard::api {

bool is_known_to(const User& user, const ServiceSpec& service);

// By the path's first placeholder. One that the caller may not use is not found.
Result<const ServiceSpec*> named_service(const Call& call, const Config& config);

}  // namespace gpuyard::api
