// From a request to its route.
#pragma once

#include "api/services.h"

namespace gpuyard::api {

// Never blocks: the work is done on the pool's workers.
void dispatch(Services& pool, net::Request request, std::shared_ptr<net::Reply> reply);

// For a request that the HTTP server itself refuses.
net::Response refusal(int status, std::string message, std::string_view target = {});

}  // namespace gpuyard::api
