// Copies logs to the server as they grow, on a thread and a connection apart from the orders.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "agent/data_folder.h"
#include "agent/uplink/backoff.h"
#include "agent/uplink/credentials.h"
#include "os/events.h"

namespace gpuyard::agent {

// Safe to use from any thread. It keeps nothing on disk: the server says where to carry on.
class LogShipper {
 public:
  // Rings `doorbell` whenever `take_delivered` has something.
  LogShipper(DataFolder folder, const Credentials& credentials, const os::Doorbell& doorbell);

  // The log may have grown. A running job's is sent at a measured pace, in fewer, larger pieces.
  void grew(const AttemptId& id);
  // It will grow no more, so the rest goes at once.
  void ended(const AttemptId& id);
  // Asks to see an ended log in `take_delivered`, once the server has it all or does not want it.
  void release(const AttemptId& id);
  std::vector<AttemptId> take_delivered();
  // Cuts short the pauses after failed uploads, since the server is back.
  void retry_now();

 private:
  struct Log {
    std::int64_t stored = 0;  // as far as we know
    bool pending = false;     // there may be more than that
    bool ended = false;
    bool released = false;
    bool unwanted = false;
    Duration not_before{};  // in terms of os::uptime
    Backoff backoff;
  };
  struct Shipped {
    std::int64_t stored = 0;
    bool more = false;
  };

  void run(const std::stop_token& stop);
  std::optional<AttemptId> wait_for_next(std::unique_lock<std::mutex>& lock,
                                         const std::stop_token& stop);
  Result<Shipped> ship(const AttemptId& id, std::int64_t offset);
  Result<net::Response> send(const net::Request& request);
  void account(const AttemptId& id, const Result<Shipped>& shipped);
  void deliver_if_done(const AttemptId& id);

  DataFolder folder_;
  const Credentials& credentials_;
  const os::Doorbell& doorbell_;
  std::unique_ptr<net::Client> client_;
  std::string client_certificate_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool woken_ = false;
  std::map<AttemptId, Log> logs_;
  std::optional<AttemptId> in_flight_;
  std::vector<AttemptId> delivered_;
  std::jthread thread_;
};

}  // namespace gpuyard::agent
