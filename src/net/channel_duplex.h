// A WebSocket as a run of bytes, for a browser, which can upgrade to nothing else.
#pragma once

#include <memory>

#include "net/duplex.h"
#include "net/server.h"

namespace gpuyard::net {

// Accepts the handshake. Where one message ends and the next begins means nothing, and nor does its
// being text. Neither end is held back by the other, so their protocol must keep within 2M: a peer
// that sends more than that ahead of its reader is disconnected.
Result<std::unique_ptr<Duplex>> grant_websocket(Reply& reply);

}  // namespace gpuyard::net
