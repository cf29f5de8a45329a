// Things that happen to a process, as descriptors that one thread can wait on together.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "os/file.h"

namespace gpuyard::os {

// Waits until one of the descriptors can be read, and returns those that can. Negative ones are
// passed over. It may return early with none, and never waits longer than a minute.
std::vector<int> wait_readable(std::initializer_list<int> fds, Duration at_most);

// Lets any thread wake the one that waits on it.
class Doorbell {
 public:
  static Result<Doorbell> create();

  int fd() const { return fd_.get(); }
  void ring() const;
  void clear() const;

 private:
  explicit Doorbell(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
};

// Blocks some signals and queues them instead. Create it before any other thread.
class SignalQueue {
 public:
  static Result<SignalQueue> create(std::initializer_list<int> signals);

  int fd() const { return fd_.get(); }
  std::vector<int> take() const;

 private:
  explicit SignalQueue(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
};

// Tells which files in some folders have been written to, or closed by a writer.
class FolderWatch {
 public:
  struct Change {
    std::size_t folder = 0;  // its place in the list given
    std::string name;

    auto operator<=>(const Change&) const = default;
  };

  static Result<FolderWatch> create(const std::vector<std::string>& folders);

  int fd() const { return fd_.get(); }
  // Each at most once. The kernel drops changes once thousands are waiting.
  std::vector<Change> take() const;

 private:
  FolderWatch(Fd fd, std::vector<int> watches) : fd_(std::move(fd)), watches_(std::move(watches)) {}

  Fd fd_;
  std::vector<int> watches_;
};

}  // namespace gpuyard::os
