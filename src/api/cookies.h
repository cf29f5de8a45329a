// How a browser carries its session. auth/sessions.h says why that is in two halves.
#pragma once

#include <string>

#include "api/services.h"

namespace gpuyard::api {

// The value of a Set-Cookie header. An empty cookie takes the last one away.
std::string session_cookie(const Services& pool, std::string_view cookie, Duration lifetime);

// Turns the two halves, if the request has both, into an Authorization header.
void present_session(const Services& pool, net::Request& request);

// Refuses what a browser sends on behalf of another site.
Status require_own_page(const net::Request& request);

}  // namespace gpuyard::api
