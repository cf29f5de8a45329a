// Threads for work that may block: handlers wait for commits and read files here.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gpuyard::api {

// Threads are started as they are needed, so an idle server has few.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  // For work whose amount is bounded already.
  void post(std::function<void()> task);
  // False if 4096 tasks, or 256M of their `bytes`, are waiting.
  bool try_post(std::size_t bytes, std::function<void()> task);

  // Lets running tasks end, and drops the rest.
  void stop();

 private:
  struct Task {
    std::size_t bytes;
    std::function<void()> run;
  };

  void enqueue(Task task);
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::size_t idle_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace gpuyard::api
