// One check of the whole state, for tests and the simulator. It looks at everything, so it is slow.
#pragma once

#include "control/state.h"

namespace gpuyard::control {

// Call after `advance`: it also checks that no waiting job fits anywhere.
Status check_sanity(const State& state, Time now);

}  // namespace gpuyard::control
