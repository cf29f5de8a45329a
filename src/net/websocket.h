// How an HTTP connection becomes a Channel. websocket.cpp also has the client's `open_channel`.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/channel.h"
#include "net/loop.h"

namespace gpuyard::net {

struct Transport {
  std::unique_ptr<TlsStream> stream;
  std::shared_ptr<void> seat;  // a server's connection counts towards its limit while this is held
};

struct Upgrade {
  Transport transport;
  std::string key;  // the handshake's Sec-WebSocket-Key
};

// Returns at once. `take` runs on the loop's thread, and its error closes the channel.
std::shared_ptr<Channel> accept_channel(const std::shared_ptr<Loop>& loop,
                                        const ChannelEvents& events,
                                        std::function<Result<Upgrade>()> take);

}  // namespace gpuyard::net
