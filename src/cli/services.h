// What several commands print of a service.
#pragma once

#include <string>

#include "api/service_records.h"
#include "cli/session.h"

namespace gpuyard::cli {

// Why a replica failed, and the last lines of its log if the user may read that.
std::string setback_text(Session& session, const Setback& setback);

}  // namespace gpuyard::cli
