// A shared mutex at which a writer's turn comes, however many readers overlap.
#pragma once

#include <mutex>
#include <shared_mutex>

namespace gpuyard::knowledge {

// A thread must not share it twice.
class FairMutex : public std::shared_mutex {
 public:
  void lock() {
    const std::scoped_lock queue(queue_);
    std::shared_mutex::lock();
  }
  void lock_shared() {
    const std::scoped_lock queue(queue_);
    std::shared_mutex::lock_shared();
  }

 private:
  std::mutex queue_;
};

}  // namespace gpuyard::knowledge
