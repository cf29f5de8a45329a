// One walk over the pool every few seconds, shared by all who watch it.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "census/census.h"

namespace gpuyard::census {

inline constexpr Duration round_every = 5s;  // as often as nodes report

// Called on the rounds' thread. One that is slow delays the others, but never the engine.
class Watcher {
 public:
  virtual ~Watcher() = default;
  virtual void begin_round(Time now) = 0;
  virtual void see(const Sighting& node) = 0;
  // Not called if the walk failed: a node that a whole round has not seen has left the pool.
  virtual void end_round() = 0;
};

class Rounds {
 public:
  explicit Rounds(engine::Engine& engine) : engine_(engine) {}
  Rounds(const Rounds&) = delete;
  Rounds& operator=(const Rounds&) = delete;
  ~Rounds() { stop(); }

  // The watchers must last until `stop`.
  void start(std::vector<Watcher*> watchers);
  void stop();

 private:
  bool wait_for_next(std::chrono::steady_clock::time_point& due);

  engine::Engine& engine_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gpuyard::census
