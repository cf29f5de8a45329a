#include "gateway/turns.h"

namespace gpuyard::gateway {
namespace {

constexpr int most_running = 12;
constexpr int most_of_a_team = 4;
constexpr std::size_t most_waiting = 256;  // of a team

}  // namespace

bool Turns::add(const std::string& team, Task task) {
  std::deque<Task>& waiting = lines_[team].waiting;
  if (waiting.size() >= most_waiting) return false;
  waiting.push_back(std::move(task));
  begin_what_may();
  return true;
}

void Turns::done(const std::string& team) {
  Line& line = lines_.at(team);
  --running_;
  if (--line.running == 0 && line.waiting.empty()) lines_.erase(team);
  begin_what_may();
}

// The team with fewest running goes first.
void Turns::begin_what_may() {
  while (running_ < most_running) {
    Line* next = nullptr;
    for (auto& [_, line] : lines_) {
      if (!line.waiting.empty() &&
          line.running < (next != nullptr ? next->running : most_of_a_team))
        next = &line;
    }
    if (next == nullptr || !in_background_(next->waiting.front())) return;
    next->waiting.pop_front();
    ++next->running;
    ++running_;
  }
}

}  // namespace gpuyard::gateway
