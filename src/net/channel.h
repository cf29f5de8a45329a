// One WebSocket connection that carries text messages, the same at both ends.
#pragma once

#include <functional>
#include <string>

namespace gpuyard::net {

// Called on the connection's own thread, one at a time and in order. They must not block.
struct ChannelEvents {
  std::function<void(std::string message)> on_message;
  std::function<void(std::string why)> on_close;  // exactly once, and last
};

// Safe to use from any thread. A peer that answers no ping for 30 s, sends a message over 8M, or
// lets 64M of ours pile up unread is disconnected.
class Channel {
 public:
  virtual ~Channel() = default;
  // Never blocks. Messages arrive in order, or the connection closes.
  virtual void send(std::string message) = 0;
  virtual void close() = 0;
};

}  // namespace gpuyard::net
