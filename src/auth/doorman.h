// Checks and hashes passwords, few at a time and not too often. Safe to use from any thread that
// may block.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "auth/throttle.h"
#include "base/result.h"

namespace gpuyard::auth {

class Doorman {
 public:
  struct Verdict {
    bool right = false;
    std::optional<Duration> wait;  // it was not even looked at
  };

  // A name without a `hash` takes as long to refuse as one with.
  Result<Verdict> check(const std::string& name, const std::string& address,
                        const std::optional<std::string>& hash, std::string_view password);
  // Refuses a password that is too easy to guess.
  Result<std::string> hash(const std::string& name, std::string_view password);

 private:
  Status in_turn(const std::function<void()>& work);

  std::mutex mutex_;
  std::condition_variable turn_;
  int working_ = 0;
  int waiting_ = 0;
  Throttle throttle_;
};

}  // namespace gpuyard::auth
