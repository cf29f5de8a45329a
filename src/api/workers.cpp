#include "api/workers.h"

namespace gpuyard::api {
namespace {

constexpr std::size_t max_threads = 32;
constexpr std::size_t max_waiting = 4096;
constexpr std::size_t max_waiting_bytes = 256 << 20;

}  // namespace

void Workers::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  enqueue({0, std::move(task)});
}

bool Workers::try_post(std::size_t bytes, std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (stopping_ || waiting_.size() >= max_waiting || waiting_bytes_ + bytes > max_waiting_bytes) {
    return false;
  }
  enqueue({bytes, std::move(task)});
  return true;
}

void Workers::enqueue(Task task) {
  if (stopping_) return;
  waiting_bytes_ += task.bytes;
  waiting_.push_back(std::move(task));
  if (waiting_.size() > idle_ && threads_.size() < max_threads) {
    threads_.emplace_back([this] { work(); });
  }
  wake_.notify_one();
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    --idle_;
    if (stopping_) return;
    std::function<void()> run = std::move(waiting_.front().run);
    waiting_bytes_ -= waiting_.front().bytes;
    waiting_.pop_front();
    lock.unlock();
    run();
    run = nullptr;  // what it holds must not be freed under the lock
    lock.lock();
  }
}

void Workers::stop() {
  std::deque<Task> dropped;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    dropped.swap(waiting_);
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

}  // namespace gpuyard::api
