// Giving a replica its port and its key.
#pragma once

#include <set>

#include "agent/record/order.h"

namespace gpuyard::agent {

// For an order that serves. `taken` are the ports of replicas that may not be listening yet.
Status open_outlet(Order& order, const std::set<int>& taken);

}  // namespace gpuyard::agent
