// Where attempts run. A backend carries out orders, and tells control/reconcile.h what it observes.
#pragma once

#include "engine/engine.h"

namespace gpuyard::backends {

class Backend : public engine::Observer {
 public:
  void committed(const control::Changes& changes) final {
    for (const control::Order& order : changes.orders) deliver(order);
  }

 private:
  // Passes over orders for nodes that are not its own. It need not retry: orders are repeated
  // until what it reports agrees with them.
  virtual void deliver(const control::Order& order) = 0;
};

}  // namespace gpuyard::backends
