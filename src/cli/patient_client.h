// A request to a model, which may take minutes and is paid for. It is made in session.cpp.
#pragma once

#include <string>

#include "base/units.h"

namespace gpuyard::cli {

// POSTs JSON to the session's pool once, on a connection of its own. A refusal is an error.
Result<std::string> post_patiently(std::string path, std::string body, Duration patience);

}  // namespace gpuyard::cli
