// Replies that are worth compressing: large, and the same for many.
#pragma once

#include <string>
#include <string_view>

#include "net/http.h"

namespace gpuyard::api {

bool accepts_gzip(const net::Request& request);
std::string gzipped(std::string_view bytes);

}  // namespace gpuyard::api
