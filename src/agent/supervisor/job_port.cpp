#include "agent/supervisor/job_port.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <map>

#include "base/text.h"

namespace gpuyard::agent {
namespace {

using Address = std::vector<std::uint32_t>;  // one word or four, as they lie in memory

template <class Number>
Number number_in(std::string_view digits, int base) {
  Number number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return number;
}

// The lines of one of the kernel's tables, each like
//   0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000  0 52817 ...
// Those that listen (0A) come first, and the rest can be very many.
void add_listeners(const std::string& table, int port, std::map<std::int64_t, Address>& found) {
  const auto file = os::open_file(table, 0);
  std::string lines;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; file && (size = read(file->get(), buffer.data(), buffer.size())) > 0;) {
    lines.append(buffer.data(), size);
    const std::size_t whole = lines.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(lines).substr(0, whole), '\n')) {
      std::vector<std::string_view> words = split(line, ' ');
      std::erase(words, "");
      if (words.size() < 10 || words[0] == "sl") continue;
      if (words[3] != "0A") return;
      const auto local = split(words[1], ':');
      if (number_in<int>(local.back(), 16) != port) continue;
      Address& address = found[number_in<std::int64_t>(words[9], 10)] = {};
      for (std::size_t at = 0; at < local.front().size(); at += 8) {
        address.push_back(number_in<std::uint32_t>(local.front().substr(at, 8), 16));
      }
    }
    lines.erase(0, whole);
  }
}

std::map<std::int64_t, Address> listeners_on(int port) {
  std::map<std::int64_t, Address> found;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) add_listeners(table, port, found);
  return found;
}

bool all_held_by(std::set<std::int64_t> sockets, const std::set<pid_t>& processes) {
  for (const pid_t pid : processes) {
    const std::string folder = text("/proc/{}/fd", pid);
    for (const std::string& name : os::list_folder(folder).value_or(std::vector<std::string>())) {
      // Not stat, which would wait for a file server that hangs.
      std::array<char, 64> target{};
      if (readlink(text("{}/{}", folder, name).c_str(), target.data(), target.size() - 1) < 0)
        continue;
      constexpr std::string_view prefix = "socket:[";
      const std::string_view link = target.data();
      if (link.starts_with(prefix)) {
        sockets.erase(number_in<std::int64_t>(link.substr(prefix.size()), 10));
      }
      if (sockets.empty()) return true;
    }
  }
  return false;
}

}  // namespace

// Linux takes the address that stands for every interface to mean loopback.
Result<os::Fd> begin_connection(const JobListener& listener) {
  const auto& [port, address, _] = listener;
  sockaddr_in old = {.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
  const bool is_six = address.size() == 4;
  old.sin_addr.s_addr = address.at(0);
  if (is_six) std::memcpy(&six.sin6_addr, address.data(), sizeof six.sin6_addr);
  if (is_six && IN6_IS_ADDR_UNSPECIFIED(&six.sin6_addr)) six.sin6_addr = in6addr_loopback;

  os::Fd socket(
      ::socket(is_six ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const int begun = is_six ? connect(socket.get(), reinterpret_cast<sockaddr*>(&six), sizeof six)
                           : connect(socket.get(), reinterpret_cast<sockaddr*>(&old), sizeof old);
  if (begun == 0 || errno == EINPROGRESS) return socket;
  return os::errno_failure("connect to", text("port {}", port));
}

Result<JobListener> listener_of_job(int port, const std::function<std::set<pid_t>()>& processes) {
  const auto listeners = listeners_on(port);
  JobListener found{.port = port};
  for (const auto& [inode, _] : listeners) found.inodes.insert(inode);
  if (listeners.empty()) return fail(Fault::not_found, "the job does not listen on port {}", port);
  // All of them, since it is the kernel that chooses among those on one port.
  if (!all_held_by(found.inodes, processes())) {
    return fail(Fault::forbidden, "port {} of the job's node belongs to something else", port);
  }
  // IPv4 if there is the choice, since a node's IPv6 may be switched off.
  found.address = std::ranges::min_element(listeners, {}, [](const auto& one) {
                    return one.second.size();
                  })->second;
  return found;
}

bool still_listens(const JobListener& listener) {
  return std::ranges::all_of(listeners_on(listener.port),
                             [&](const auto& one) { return listener.inodes.contains(one.first); });
}

bool is_free(int port) {
  const os::Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(port)};
  return bind(socket.get(), reinterpret_cast<sockaddr*>(&any), sizeof any) == 0;
}

bool has_connected(const os::Fd& socket) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  errno = error;
  return error == 0;
}

Result<PortConnection> connect_to_job(int port, const std::set<pid_t>& processes) {
  JobListener listener = TRY(listener_of_job(port, [&] { return processes; }));
  os::Fd socket = TRY(begin_connection(listener));
  return PortConnection{std::move(socket), std::move(listener)};
}

Status confirm(const PortConnection& connection) {
  const int port = connection.listener.port;
  if (!has_connected(connection.socket))
    return os::errno_failure("connect to", text("port {}", port));
  if (still_listens(connection.listener)) return {};
  return fail(Fault::conflict, "port {} has just changed hands; try again", port);
}

}  // namespace gpuyard::agent
