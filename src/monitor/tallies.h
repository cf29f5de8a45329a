// Sums that the history and the metrics share.
#pragma once

#include "reports/loans.h"
#include "reports/node_records.h"

namespace gpuyard::monitor {

// How much of the card jobs hold, from 0 to 1.
double share_held(const reports::GpuRecord& card);

// Over all models.
reports::Balance sum_of(const std::map<std::string, reports::Balance>& by_key);

}  // namespace gpuyard::monitor
