// Tasks that may block for long, let into the background a few at a time. The threads there also
// answer the API, and no team may take them all.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

namespace gpuyard::gateway {

// For the gateway's thread.
class Turns {
 public:
  using Task = std::function<void()>;

  explicit Turns(std::function<bool(Task)> in_background)
      : in_background_(std::move(in_background)) {}

  // False if too many are waiting. Call `done` for each that has run.
  bool add(const std::string& team, Task task);
  void done(const std::string& team);
  // For those that the background had no room for.
  void begin_what_may();

 private:
  struct Line {
    std::deque<Task> waiting;
    int running = 0;
  };

  std::function<bool(Task)> in_background_;
  std::map<std::string, Line> lines_;  // by team
  int running_ = 0;
};

}  // namespace gpuyard::gateway
