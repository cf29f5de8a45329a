// The agent of `--observe`: it tells the server of this machine's cards and who uses them.
//
// It has none of the parts that run, fetch, load or measure anything, so no order can make it.
#pragma once

#include "agent/settings.h"
#include "base/result.h"

namespace gpuyard::agent {

// Like run_agent. It refuses a folder that still has attempts or partitions to look after.
Failure run_observer(const Settings& settings);

}  // namespace gpuyard::agent
