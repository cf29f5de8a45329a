// An HTTPS server: TLS 1.3, HTTP/1.1 with keep-alive, streamed replies and WebSockets.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/units.h"
#include "crypto/certificates.h"
#include "net/channel.h"
#include "net/http.h"

namespace gpuyard::net {

// The way to answer one request, from any thread and at any later time, even after the server has
// stopped. No call blocks. Use one of: `send`; `begin`, `write`... and `finish`; or `upgrade`.
// Dropping it before the answer is complete closes the connection.
class Reply {
 public:
  virtual ~Reply() = default;

  virtual void send(Response response) = 0;

  // For an answer that is long in coming: `on_gone` is called at most once, if the client leaves
  // before `send` or `begin`.
  virtual void watch(std::function<void()> on_gone) = 0;

  // Starts a chunked reply, which may stay idle for any time. `on_gone` is called at most once, if
  // the client leaves, or takes none of a pending write for 60 s, before `finish`.
  virtual void begin(Response head, std::function<void()> on_gone) = 0;
  // `on_sent` is called when the chunk has left, and never if the client has gone.
  virtual void write(std::string chunk, std::function<void()> on_sent) = 0;
  virtual void finish() = 0;

  // If the request was no WebSocket handshake, it is answered 400 and the channel closes at once.
  virtual std::shared_ptr<Channel> upgrade(ChannelEvents events) = 0;
};

struct ServerLimits {
  Bytes header = Bytes{16 << 10};
  Bytes body = mib(16);
  Bytes bodies_in_all = mib(256);  // being read at one time; beyond it, 503
  Duration handshake = 10s;
  Duration whole_header = 10s;   // from its first byte, or from the handshake
  Duration whole_body = 10s;     // and a second more for each 64K that has arrived
  Duration idle = 60s;           // between requests
  Duration stalled_write = 60s;  // with none of a pending write taken
  int connections = 32'768;      // beyond it, new ones are closed
};

// Makes the body of a refusal by the server itself (400, 408, 413, 431, 503). The request's target
// is empty if it was not read.
using Refusal = std::function<Response(int status, std::string message, std::string_view target)>;

struct ServerOptions {
  Address listen;
  crypto::Identity own;  // from the pool's authority
  std::optional<crypto::Identity>
      outside;                   // the admin's, for all who do not ask for pool_server_name
  std::string client_authority;  // a client need show no certificate, but one that it shows must be
                                 // from here
  ServerLimits limits;
  Refusal refusal;
};

class Server {
 public:
  // Called on a network thread, so it must not block.
  using Handler = std::function<void(Request, std::shared_ptr<Reply>)>;

  // Listens on return. A port in use is Fault::conflict.
  static Result<std::unique_ptr<Server>> start(const ServerOptions& options, Handler handler);

  // Closes every connection and joins its threads; no callback is made afterwards.
  virtual ~Server() = default;

  virtual std::uint16_t port() const = 0;
  // For new connections.
  virtual Status replace_identities(const crypto::Identity& own,
                                    const std::optional<crypto::Identity>& outside) = 0;
};

}  // namespace gpuyard::net
