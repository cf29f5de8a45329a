#include "net/sockets.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>
#include <vector>

#include "base/text.h"
#include "net/message_text.h"
#include "os/system.h"

namespace gpuyard::net {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* address() { return reinterpret_cast<sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }
};

// An empty host gives the addresses that stand for every interface.
Result<std::vector<Endpoint>> resolve(const Address& address, Fault fault) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV | AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0) {
    return fail(fault, "cannot find the host {}: {}; check its spelling", quoted(address.host),
                gai_strerror(error));
  }
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    Endpoint& endpoint = endpoints.emplace_back();
    endpoint.size = entry->ai_addrlen;
    std::memcpy(&endpoint.storage, entry->ai_addr, entry->ai_addrlen);
  }
  freeaddrinfo(found);
  return endpoints;
}

void set_option(const os::Fd& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

// Small messages leave at once, and a peer that has vanished is noticed within a minute.
void tune(const os::Fd& socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

// Each of these two returns 0 or an errno.
int connect_to(const os::Fd& socket, Endpoint& endpoint, Duration timeout) {
  tune(socket);
  if (connect(socket.get(), endpoint.address(), endpoint.size) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (wait_for(socket.get(), POLLOUT, timeout) == 0) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

int listen_at(const os::Fd& socket, Endpoint& endpoint) {
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (endpoint.family() == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(socket.get(), endpoint.address(), endpoint.size) != 0) return errno;
  return listen(socket.get(), SOMAXCONN) == 0 ? 0 : errno;
}

std::string numeric_host(Endpoint& endpoint) {
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(endpoint.address(), endpoint.size, host.data(), host.size(), nullptr, 0,
              NI_NUMERICHOST);
  std::string_view plain = host.data();
  constexpr std::string_view ipv4_within_ipv6 = "::ffff:";
  if (plain.starts_with(ipv4_within_ipv6) && plain.find('.') != std::string_view::npos) {
    plain.remove_prefix(ipv4_within_ipv6.size());
  }
  return std::string(plain);
}

}  // namespace

Result<os::Fd> dial(const Address& server, Duration timeout) {
  const Duration deadline = os::uptime() + timeout;
  auto endpoints = TRY(resolve(server, Fault::unreachable));
  auto untried = std::ssize(endpoints);
  int error = 0;
  for (Endpoint& endpoint : endpoints) {
    // An address that swallows packets must leave time for the others.
    const Duration share = (deadline - os::uptime()) / untried--;
    os::Fd socket(::socket(endpoint.family(), SOCK_STREAM | socket_flags, 0));
    error = socket ? connect_to(socket, endpoint, share) : errno;
    if (error == 0) return socket;
  }
  return fail(Fault::unreachable, "cannot connect to {}: {}; is the server running there?",
              to_url(server), std::strerror(error));
}

Result<os::Fd> listen_on(const Address& address) {
  auto endpoints = TRY(resolve(address, Fault::invalid));
  // IPv6's "every interface" takes in IPv4's. For a name, IPv4 is what every client can reach.
  const int preferred = address.host.empty() ? AF_INET6 : AF_INET;
  std::ranges::stable_partition(endpoints, [&](auto& each) { return each.family() == preferred; });
  int error = 0;
  for (Endpoint& endpoint : endpoints) {
    os::Fd socket(::socket(endpoint.family(), SOCK_STREAM | socket_flags, 0));
    error = socket ? listen_at(socket, endpoint) : errno;
    if (error == 0) return socket;
    if (error == EADDRINUSE) {
      return fail(Fault::conflict, "{} is in use; stop what listens there, or choose another port",
                  host_field(address));
    }
  }
  return fail(error == EACCES ? Fault::forbidden : Fault::invalid,
              "cannot listen on {}: {}; choose an address of this machine and a port above 1023",
              host_field(address), std::strerror(error));
}

std::uint16_t local_port(int socket) {
  Endpoint own;
  INVARIANT(getsockname(socket, own.address(), &own.size) == 0);
  return ntohs(own.family() == AF_INET6 ? reinterpret_cast<sockaddr_in6*>(own.address())->sin6_port
                                        : reinterpret_cast<sockaddr_in*>(own.address())->sin_port);
}

Result<std::optional<Accepted>> accept_from(int listener) {
  Endpoint peer;
  os::Fd socket(accept4(listener, peer.address(), &peer.size, socket_flags));
  if (!socket) {
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) return std::nullopt;
    return os::errno_failure("accept", "a connection");
  }
  tune(socket);
  return Accepted{std::move(socket), numeric_host(peer)};
}

int wait_for(int socket, short events, std::optional<Duration> timeout) {
  const Duration began = os::uptime();
  pollfd watched{.fd = socket, .events = events};
  while (true) {
    const auto left_ms =
        timeout ? std::clamp<std::int64_t>((began + *timeout - os::uptime()).count(), 0, INT_MAX)
                : -1;
    if (poll(&watched, 1, static_cast<int>(left_ms)) >= 0) return watched.revents;
    if (errno != EINTR) return POLLERR;
  }
}

}  // namespace gpuyard::net
