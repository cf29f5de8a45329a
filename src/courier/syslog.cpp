// RFC 5424, with one message for each line.
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>

#include "courier/media.h"
#include "os/file.h"
#include "os/system.h"

namespace gpuyard::courier {
namespace {

constexpr int default_port = 514;
constexpr int daemon_facility = 3;
constexpr std::size_t longest_message = 2048;  // that every receiver should take
constexpr timeval patience = {.tv_sec = 8};

int level_of(const Line& line, Topic topic) {
  if (line.severity) return line.severity == Severity::critical ? 2 : 4;
  return topic == Topic::alerts ? 5 : 6;
}

// The byte-order mark says that the text is UTF-8.
std::string message_of(const Line& line, Topic topic) {
  std::string host = os::host_name();
  std::erase_if(host, [](char c) { return c <= ' ' || c > '~'; });
  return clipped(
      text("<{}>1 {} {} gpuyard - {} - \xef\xbb\xbf{}", daemon_facility * 8 + level_of(line, topic),
           utc_text(os::now()), host.empty() ? "-" : host, topic, line.text),
      longest_message);
}

struct Socket {
  os::Fd fd;
  bool stream = false;
};

// If it fails, errno says why.
std::optional<Socket> connected(int type, const sockaddr* address, socklen_t size) {
  os::Fd fd(socket(address->sa_family, type, 0));
  if (!fd) return std::nullopt;
  setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (connect(fd.get(), address, size) == 0) return Socket{std::move(fd), type == SOCK_STREAM};
  if (errno == EINPROGRESS) errno = ETIMEDOUT;
  return std::nullopt;
}

Result<Socket> connect_locally(const std::string& path) {
  sockaddr_un local = {.sun_family = AF_UNIX};
  path.copy(local.sun_path, sizeof local.sun_path - 1);
  const auto* address = reinterpret_cast<const sockaddr*>(&local);
  auto socket = connected(SOCK_DGRAM, address, sizeof local);
  if (!socket && errno == EPROTOTYPE) socket = connected(SOCK_STREAM, address, sizeof local);
  if (!socket) return os::errno_failure("connect to", path);
  return *std::move(socket);
}

Result<Socket> connect_to(const Endpoint& endpoint) {
  if (endpoint.scheme == "unix") return connect_locally(endpoint.rest);
  std::string host = endpoint.host;
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  const std::string port = std::to_string(endpoint.port.value_or(default_port));
  const addrinfo wanted = {.ai_socktype = endpoint.scheme == "tcp" ? SOCK_STREAM : SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found); code != 0)
    return fail(Fault::unavailable, "cannot find {}: {}", host, gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all(found, freeaddrinfo);
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    if (auto socket = connected(one->ai_socktype, one->ai_addr, one->ai_addrlen))
      return *std::move(socket);
  }
  return os::errno_failure("connect to", endpoint.origin());
}

}  // namespace

Status send_to_syslog(const Parcel& parcel) {
  const Endpoint endpoint = TRY(parse_endpoint(parcel.receiver.url));
  const Socket socket = TRY(connect_to(endpoint));
  for (const Line& line : parcel.lines) {
    std::string message = message_of(line, parcel.topic);
    // Over TCP its length goes first (RFC 6587). Local daemons look for the end of the line.
    if (endpoint.scheme == "tcp") message = text("{} {}", message.size(), message);
    if (endpoint.scheme == "unix" && socket.stream) message += '\n';
    TRY(os::write_all(socket.fd.get(), message, parcel.receiver.url));
  }
  return {};
}

}  // namespace gpuyard::courier
