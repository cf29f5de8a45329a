// Runs a scenario through the same control and sched as a server, in virtual time.
#pragma once

#include <optional>
#include <vector>

#include "model/document.h"
#include "sim/outcome.h"

namespace gpuyard::sim {

// Until nothing more can happen, or for `until`.
Result<SimOutcome> simulate(const std::vector<Document>& documents, const Catalog& builtin,
                            std::optional<Duration> until = {});

}  // namespace gpuyard::sim
