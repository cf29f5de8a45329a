// What `usage` and the reports share.
#pragma once

#include <vector>

#include "net/http.h"
#include "os/command_line.h"

namespace gpuyard::cli {

std::vector<os::Flag> usage_flags();
// Those of them that were given.
Result<net::Fields> usage_query(const os::Arguments& arguments);

}  // namespace gpuyard::cli
