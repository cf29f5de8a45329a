#include "census/rounds.h"

#include <sys/resource.h>
#include <unistd.h>

#include "os/system.h"

namespace gpuyard::census {
namespace {

constexpr int niceness = 10;

}  // namespace

void Rounds::start(std::vector<Watcher*> watchers) {
  thread_ = std::thread([this, watchers = std::move(watchers)] {
    // A round of a large pool is long, and nobody waits for it as for an answer.
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + niceness);
    for (auto due = std::chrono::steady_clock::now(); wait_for_next(due);) {
      const Time now = os::now();
      for (Watcher* watcher : watchers) watcher->begin_round(now);
      const Status walked = walk(engine_, [&](const Sighting& node) {
        for (Watcher* watcher : watchers) watcher->see(node);
      });
      if (!walked) continue;
      for (Watcher* watcher : watchers) watcher->end_round();
    }
  });
}

// Rounds that were missed are not made up for.
bool Rounds::wait_for_next(std::chrono::steady_clock::time_point& due) {
  due = std::max(due + round_every, std::chrono::steady_clock::now() + round_every / 2);
  std::unique_lock lock(mutex_);
  return !wake_.wait_until(lock, due, [this] { return stopping_; });
}

void Rounds::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

}  // namespace gpuyard::census
