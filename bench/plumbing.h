// What the stand-in replica and the player of requests share. They use none of gpuyard's own code,
// so that a fault in it cannot hide itself.
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace bench {

inline void must(bool worked, const char* what) {
  if (worked) return;
  std::perror(what);
  std::exit(1);
}

// On the clock of Python's time.monotonic().
inline std::int64_t now_us() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

inline void prepare_for_many_sockets() {
  rlimit files{};
  must(getrlimit(RLIMIT_NOFILE, &files) == 0, "getrlimit");
  files.rlim_cur = files.rlim_max;
  must(setrlimit(RLIMIT_NOFILE, &files) == 0, "setrlimit");
  std::signal(SIGPIPE, SIG_IGN);
}

inline sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

inline void send_at_once(int socket) {
  const int on = 1;
  must(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "TCP_NODELAY");
}

inline void watch(int epoll, int operation, int fd, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = fd}};
  must(epoll_ctl(epoll, operation, fd, &event) == 0, "epoll_ctl");
}

// The first line and the header of a request or a response, in lower case.
class Head {
 public:
  explicit Head(std::string_view text) : text_(text) {
    for (char& letter : text_) letter = letter >= 'A' && letter <= 'Z' ? letter | ' ' : letter;
  }

  bool starts_with(std::string_view start) const { return text_.starts_with(start); }
  bool has(std::string_view line) const { return text_.find(line) != std::string::npos; }
  bool chunked() const { return has("\ntransfer-encoding: chunked"); }
  bool closes() const { return has("\nconnection: close"); }

  std::size_t content_length() const {
    constexpr std::string_view name = "\ncontent-length:";
    const auto at = text_.find(name);
    return at == std::string::npos ? 0 : std::strtoull(&text_[at + name.size()], nullptr, 10);
  }

 private:
  std::string text_;
};

}  // namespace bench
