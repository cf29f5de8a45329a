// Sums of the ledger from a moment until now, such as the month's spend that everybody's overview
// shows. Those last asked for are kept, and as rows never change, only new ones are read again.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "api/route.h"
#include "reports/usage.h"

namespace gpuyard::api {

class RunningTotals {
 public:
  // Adds to `sums` what the call asks for and may see, with what running attempts owe.
  Status add_since(std::int64_t from, const Call& call, reports::Usage& sums);

 private:
  struct Total;
  std::shared_ptr<Total> total_since(std::int64_t from);

  std::mutex mutex_;
  std::list<std::shared_ptr<Total>> kept_;  // the last asked for first
};

}  // namespace gpuyard::api
