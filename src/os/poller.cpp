#include "os/poller.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace gpuyard::os {
namespace {

void control(const Fd& poller, int what, int fd, std::uint64_t tag, Poller::Interest interest) {
  epoll_event event{.events = (interest.read ? EPOLLIN : 0U) | (interest.write ? EPOLLOUT : 0U),
                    .data = {.u64 = tag}};
  epoll_ctl(poller.get(), what, fd, &event);
}

}  // namespace

Result<Poller> Poller::create() {
  Fd fd(epoll_create1(EPOLL_CLOEXEC));
  if (!fd) return errno_failure("watch", "connections");
  return Poller(std::move(fd));
}

void Poller::add(int fd, std::uint64_t tag, Interest interest) const {
  control(fd_, EPOLL_CTL_ADD, fd, tag, interest);
}

void Poller::change(int fd, std::uint64_t tag, Interest interest) const {
  control(fd_, EPOLL_CTL_MOD, fd, tag, interest);
}

void Poller::remove(int fd) const {
  control(fd_, EPOLL_CTL_DEL, fd, 0, {});
}

std::span<const Poller::Event> Poller::wait(Duration at_most) {
  std::array<epoll_event, 256> ready;
  const auto timeout = static_cast<int>(std::clamp<Duration>(at_most, 0ms, 1min).count());
  const int count = epoll_wait(fd_.get(), ready.data(), ready.size(), timeout);
  events_.clear();
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
    events_.push_back(
        {event.data.u64, (event.events & ~EPOLLOUT) != 0, (event.events & EPOLLOUT) != 0});
  }
  return events_;
}

void set_open_files(std::int64_t most) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(most, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
}

std::int64_t raise_open_files() {
  const std::int64_t before = sysconf(_SC_OPEN_MAX);
  set_open_files(std::max<std::int64_t>(before, 65'536));
  return before;
}

void block_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace gpuyard::os
