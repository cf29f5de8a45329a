// How other threads hand tasks to the gateway's.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "os/events.h"

namespace gpuyard::gateway {

// It outlasts that thread, after which tasks are dropped.
class Mailbox {
 public:
  using Task = std::function<void()>;

  explicit Mailbox(os::Doorbell doorbell) : doorbell_(std::move(doorbell)) {}

  void post(Task task) {
    std::unique_lock lock(mutex_);
    if (closed_) return;
    tasks_.push_back(std::move(task));
    const bool first = tasks_.size() == 1;
    lock.unlock();
    if (first) doorbell_.ring();
  }

  int fd() const { return doorbell_.fd(); }
  std::vector<Task> take(bool and_close = false) {
    doorbell_.clear();
    const std::lock_guard lock(mutex_);
    closed_ = and_close;
    return std::exchange(tasks_, {});
  }

  // Of all the requests and whole answers that the gateway holds.
  std::atomic<std::int64_t> held_bytes = 0;

 private:
  os::Doorbell doorbell_;
  std::mutex mutex_;
  std::vector<Task> tasks_;
  bool closed_ = false;
};

// Some of the gateway's memory, for as long as this lasts.
class Claim {
 public:
  static constexpr Bytes most = mib(512);

  explicit Claim(std::shared_ptr<Mailbox> mailbox) : mailbox_(std::move(mailbox)) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { resize(0); }

  // False if there is too much in all. Small ones are bounded by the number of connections.
  bool resize(std::size_t bytes) {
    const auto size = static_cast<std::int64_t>(bytes);
    const std::int64_t in_all = mailbox_->held_bytes += size - std::exchange(size_, size);
    return in_all <= most.count || size <= small.count;
  }

 private:
  static constexpr Bytes small{16 << 10};

  std::shared_ptr<Mailbox> mailbox_;
  std::int64_t size_ = 0;
};

}  // namespace gpuyard::gateway
