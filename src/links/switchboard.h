// Joins a client's connection to one that a node dials for it, so that nodes need no open port.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/engine.h"
#include "net/server.h"

namespace gpuyard::links {

struct StreamLimits {
  int in_all = 2048;
  int of_a_user = 256;
  int of_a_node = 256;
  int websockets_of_a_user = 8;  // each may leave much unread
  Duration answer = 20s;         // for the node to dial
  Duration check_every = 2s;
};

// Safe to use from any thread. Each stream has a thread of its own, so its bytes pass
// neither the engine nor the threads that carry heartbeats.
class Switchboard final : public engine::Observer {
 public:
  struct Caller {
    std::string user;
    NodeId node;
    std::shared_ptr<net::Reply> reply;
    net::Response if_unanswered;
    std::function<bool()> may_go_on;  // asked now and then, of one stream at a time
    bool websocket = false;
  };

  explicit Switchboard(StreamLimits limits = {}) : limits_(limits) {}
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;
  ~Switchboard() override { stop(); }

  // Keeps the caller waiting, and gives the ticket that its node must bring.
  Result<std::string> hold(Caller caller);
  // Forgets a caller that is still waiting, without answering it.
  void withdraw(const std::string& ticket);
  // Takes over the node's request, and the caller's. Not for the network's threads.
  Status put_through(NodeId node, const std::string& ticket, net::Reply& reply);

  // Cuts every stream, and waits for their threads.
  void stop();

  void tick(Time now) override;

 private:
  struct Line;

  Status connect(const std::shared_ptr<Line>& line, net::Reply& reply);
  void release(const std::string& ticket);

  const StreamLimits limits_;
  std::mutex checking_;  // a check may need a connection to the database
  std::mutex mutex_;
  std::condition_variable released_;
  std::map<std::string, std::shared_ptr<Line>> lines_;  // by ticket
  bool stopping_ = false;
};

}  // namespace gpuyard::links
