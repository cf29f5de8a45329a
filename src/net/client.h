// Blocking HTTPS and WebSocket clients.
//
// Errors: Fault::unreachable if the request cannot have been sent, Fault::unauthenticated if either
// side refused the other's certificate, Fault::unavailable if the connection broke later. An HTTP
// status is never an error.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "crypto/certificates.h"
#include "net/channel.h"
#include "net/http.h"

namespace gpuyard::net {

struct ClientOptions {
  Address server;
  std::optional<std::string> server_name;    // asked for and checked in place of the host
  std::optional<std::string> authority;      // PEM; else the system's authorities
  std::optional<crypto::Identity> identity;  // shown to the server
  Duration timeout = 30s;                    // for connecting, and for each wait for bytes
};

// Keeps its connection between requests, and makes a new one if the server has closed it. For one
// thread at a time.
class Client {
 public:
  static Result<std::unique_ptr<Client>> create(ClientOptions options);
  virtual ~Client() = default;

  virtual Result<Response> send(const Request& request) = 0;

  // Hands a 200 reply's body to `on_bytes` as it comes, with no limit on the wait (TCP keep-alive
  // notices a dead server). Any other reply is returned whole. A body cut short is an error.
  virtual Result<Response> stream(const Request& request,
                                  const std::function<void(std::string_view)>& on_bytes) = 0;
};

// The PEM of the pool's authority, from the chain that the server shows for pool_server_name, if
// its fingerprint begins with `pin` (at least 32 hex digits). Sends nothing but the handshake.
Result<std::string> fetch_authority(const Address& server, std::string_view pin);

// Connects before it returns, then runs the channel on a thread of its own until it is destroyed.
// An answer of 401 or 403 is Fault::unauthenticated, with the answer's body as its message.
Result<std::unique_ptr<Channel>> open_channel(const ClientOptions& options, const std::string& path,
                                              ChannelEvents events);

}  // namespace gpuyard::net
