#include "os/events.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace gpuyard::os {

std::vector<int> wait_readable(std::initializer_list<int> fds, Duration at_most) {
  std::vector<pollfd> polled;
  for (const int fd : fds) polled.push_back({.fd = fd, .events = POLLIN});
  const Duration timeout = std::clamp<Duration>(at_most, 0ms, 1min);
  poll(polled.data(), polled.size(), static_cast<int>(timeout.count()));

  std::vector<int> ready;
  for (const pollfd& entry : polled) {
    if (entry.revents != 0) ready.push_back(entry.fd);
  }
  return ready;
}

Result<Doorbell> Doorbell::create() {
  Fd fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!fd) return errno_failure("create", "an event counter");
  return Doorbell(std::move(fd));
}

void Doorbell::ring() const {
  eventfd_write(fd(), 1);
}

void Doorbell::clear() const {
  eventfd_t rings = 0;
  eventfd_read(fd(), &rings);
}

Result<SignalQueue> SignalQueue::create(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  Fd fd(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd) return errno_failure("create", "a signal queue");
  return SignalQueue(std::move(fd));
}

std::vector<int> SignalQueue::take() const {
  std::vector<int> signals;
  signalfd_siginfo info = {};
  while (read(fd(), &info, sizeof info) > 0) signals.push_back(static_cast<int>(info.ssi_signo));
  return signals;
}

Result<FolderWatch> FolderWatch::create(const std::vector<std::string>& folders) {
  Fd fd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (!fd) return errno_failure("create", "an inotify instance");
  std::vector<int> watches;
  for (const std::string& folder : folders) {
    watches.push_back(inotify_add_watch(fd.get(), folder.c_str(), IN_MODIFY | IN_CLOSE_WRITE));
    if (watches.back() < 0) return errno_failure("watch", folder);
  }
  return FolderWatch(std::move(fd), std::move(watches));
}

std::vector<FolderWatch::Change> FolderWatch::take() const {
  alignas(inotify_event) std::array<char, 16384> buffer;
  const ssize_t size = read(fd(), buffer.data(), buffer.size());

  std::vector<Change> changes;
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(&buffer[at]);
    const std::size_t folder = std::ranges::find(watches_, event->wd) - watches_.begin();
    if (event->len > 0 && folder < watches_.size()) changes.push_back({folder, event->name});
    at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
  }
  std::ranges::sort(changes);
  changes.erase(std::unique(changes.begin(), changes.end()), changes.end());
  return changes;
}

}  // namespace gpuyard::os
