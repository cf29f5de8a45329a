// One WebSocket to the server, whose messages wait here for the agent's own thread.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "net/client.h"
#include "os/events.h"

namespace gpuyard::agent {

// Safe to use from any thread.
class Connection {
 public:
  // Rings `doorbell` whenever there is something to take.
  static Result<std::shared_ptr<Connection>> open(const net::ClientOptions& options,
                                                  const os::Doorbell& doorbell);
  explicit Connection(const os::Doorbell& doorbell) : doorbell_(doorbell) {}

  void send(std::string message) { channel_->send(std::move(message)); }
  std::vector<std::string> take();
  void close() { channel_->close(); }

  // Why it has closed; nothing if it is still open after `at_most`, or at a stop.
  std::optional<std::string> wait_closed(const std::stop_token& stop, Duration at_most);

 private:
  void on_message(std::string message);
  void on_close(std::string why);

  const os::Doorbell& doorbell_;
  std::mutex mutex_;
  std::condition_variable_any closing_;
  std::vector<std::string> inbox_;
  std::int64_t inbox_bytes_ = 0;
  std::optional<std::string> closed_;
  std::unique_ptr<net::Channel> channel_;  // last, so that its thread ends before the rest goes
};

}  // namespace gpuyard::agent
