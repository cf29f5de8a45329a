// The text of HTTP/1.1 headers, targets and chunks.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http.h"

namespace gpuyard::net {

// The value of a Host header.
std::string host_field(const Address& server);

// All that comes before the body. Fault::invalid if some part could break out of its line.
Result<std::string> request_header(const Request& request, const Address& server);
// Leaves out any field that could break out of its line.
std::string response_header(int status, const Fields& headers);

// The empty chunk ends a body.
std::string as_chunk(std::string_view bytes);

// A request with the path and query of `target`, such as "/jobs?team=a".
Result<Request> parse_target(std::string_view target);

}  // namespace gpuyard::net
