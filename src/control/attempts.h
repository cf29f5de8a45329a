// An attempt's life, and what its end means for its job. For this folder only.
#pragma once

#include <string>

#include "control/state.h"

namespace gpuyard::control {

// Marks the attempt's resources as held.
void occupy(State& state, const Attempt& attempt);

void start_attempt(State& state, const sched::Grant& grant, Time now);
void attempt_began(State& state, Job& job, Time at, Time now);

// Its resources stay held until its node reports the end.
void stop_attempt(State& state, Job& job, Outcome as, const std::string& reason, Time now);

// Sends again the order that the attempt's phase calls for.
void repeat_order(State& state, const Job& job);

// The job may finish, and its reference die. `may_still_run` is for an end that no node has seen.
void end_attempt(State& state, Job& job, const AttemptEnd& end, Time now,
                 bool may_still_run = false);

// A node that was lost tells how the job's last attempt really ended. If the job still waits for
// another, that end stands after all, and is billed.
void take_late_end(State& state, NodeId node, const AttemptReport& report, Time now);

}  // namespace gpuyard::control
