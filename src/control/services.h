// Keeping each service's replicas: making, replacing, draining and counting them.
//
// The gateway tells which of them answer and how busy they are. It is told of them in turn through
// `Changes::deployments`.
#pragma once

#include <optional>
#include <string>

#include "control/state.h"

namespace gpuyard::control {

struct ReplicaNews {
  JobId job;
  bool healthy = false;
  bool drained = false;  // it is known to be retired, and has no request left
};

// Both ignore what they do not know, and a repeat does no harm.
void on_replica_news(State& state, const std::string& service, const ReplicaNews& news, Time now);
void on_traffic(State& state, const std::string& service, const Traffic& traffic, Time now);

// Whether it is to be replaced, and then to go: its node drains, or its time limit is near.
bool is_leaving(const State& state, const Replica& replica, Time now);

// The rest is for this folder.

void restore_service(State& state, Deployment deployment, Time now);

// Has `advance` tend it.
void stir_service(State& state, const std::string& name, Time at);
void stir_services_on(State& state, NodeId node, Time now);
void tend_service(State& state, const std::string& name, Time now);

// For a node whose drain has changed. Its replicas are replaced first, but not waited for much
// beyond `by`.
void clear_replicas_from(State& state, NodeId node, std::optional<Time> by, Time now);

// An evicted replica has the first half of its grace to finish its requests, and is told only then.
void reprieve(State& state, const Job& job, Time now);
// For any job that is stopping. Nothing while it is reprieved.
std::optional<Duration> grace_left(const State& state, const Job& job);

}  // namespace gpuyard::control
