// Waits on thousands of descriptors at once. For one thread.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/units.h"
#include "os/file.h"

namespace gpuyard::os {

// A descriptor is watched until it is removed, or closed in every process. A hang-up or an error
// always makes it readable.
class Poller {
 public:
  struct Interest {
    bool read = false;
    bool write = false;

    bool operator==(const Interest&) const = default;
  };
  struct Event {
    std::uint64_t tag = 0;
    bool readable = false;
    bool writable = false;
  };

  static Result<Poller> create();

  void add(int fd, std::uint64_t tag, Interest interest) const;
  void change(int fd, std::uint64_t tag, Interest interest) const;
  void remove(int fd) const;
  // Valid until the next call.
  std::span<const Event> wait(Duration at_most);

 private:
  explicit Poller(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
  std::vector<Event> events_;
};

// Both set the soft limit on descriptors, as far as the hard one allows. The second makes room for
// many connections, and gives what the limit was.
void set_open_files(std::int64_t most);
std::int64_t raise_open_files();

// For a thread that leaves signals to the program's first.
void block_signals();

}  // namespace gpuyard::os
