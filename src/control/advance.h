// What the pool does by itself as time passes.
#pragma once

#include <optional>

#include "control/state.h"

namespace gpuyard::control {

// Fires the timers that are due and starts every job that fits. Call it after commands and events.
void advance(State& state, Time now);

// When `advance` next has something to do, if nothing else happens.
std::optional<Time> next_deadline(const State& state);

}  // namespace gpuyard::control
