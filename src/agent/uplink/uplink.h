// Keeps the node connected, on a thread of its own: joins, dials, renews, and dials again.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "agent/uplink/backoff.h"
#include "agent/uplink/connection.h"
#include "agent/uplink/credentials.h"

namespace gpuyard::agent {

class Uplink {
 public:
  // Rings `doorbell` whenever `connection` has changed, or has messages.
  Uplink(Credentials& credentials, const os::Doorbell& doorbell);

  // Null between connections. An error is final: the pool will not have this node.
  Result<std::shared_ptr<Connection>> connection() const;

 private:
  void run(const std::stop_token& stop);
  Status connect_and_hold(const std::stop_token& stop);
  Result<std::shared_ptr<Connection>> connect();
  Status join();
  Status hold(Connection& connection, const std::stop_token& stop);
  bool renew_if_due();
  void publish(Result<std::shared_ptr<Connection>> connection);
  void complain(const std::string& complaint);

  Credentials& credentials_;
  const os::Doorbell& doorbell_;
  Backoff backoff_;
  std::string last_complaint_;

  mutable std::mutex mutex_;
  std::condition_variable_any stopping_;
  Result<std::shared_ptr<Connection>> connection_;
  std::jthread thread_;
};

}  // namespace gpuyard::agent
