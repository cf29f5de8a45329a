// Serves the console's static files. All else that it needs, it takes from the public API.
#pragma once

#include <optional>

#include "net/http.h"

namespace gpuyard::console {

// Nothing if the request is for none of them. It never blocks.
std::optional<net::Response> serve(const net::Request& request);

}  // namespace gpuyard::console
