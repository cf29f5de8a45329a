// The OpenAPI 3.1 description, made from the same rows and field lists that serve the requests.
#pragma once

#include <string>
#include <vector>

#include "api/route.h"

namespace gpuyard::api {

std::string openapi_of(const std::vector<Route>& routes);

}  // namespace gpuyard::api
