// Opens TCP sockets, all of them non-blocking and closed on exec.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/units.h"
#include "net/http.h"
#include "os/file.h"

namespace gpuyard::net {

// Tries each of the host's addresses, within `timeout` in all. Fails with Fault::unreachable.
Result<os::Fd> dial(const Address& server, Duration timeout);

Result<os::Fd> listen_on(const Address& address);
std::uint16_t local_port(int socket);

struct Accepted {
  os::Fd socket;
  std::string peer_address;  // without the port
};
// Nothing if nobody is waiting; an error if descriptors or memory have run out.
Result<std::optional<Accepted>> accept_from(int listener);

// The poll(2) events that came about, or 0 if `timeout` passed first.
int wait_for(int socket, short events, std::optional<Duration> timeout);

}  // namespace gpuyard::net
