// Keeps an agent running for each of the server's own nodes. For the main thread.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "server/own_nodes.h"

namespace gpuyard::server {

// The agents end with the server, however it ends. Their jobs do not.
class OwnAgents {
 public:
  OwnAgents(PoolServer& server, const std::vector<OwnNode>& nodes, std::vector<std::string> flags);
  OwnAgents(const OwnAgents&) = delete;
  OwnAgents& operator=(const OwnAgents&) = delete;
  ~OwnAgents();

  // Notes those that have ended and starts those that are due. Says when to call it again.
  Duration tend();

 private:
  struct Child {
    OwnNode node;
    pid_t pid = 0;
    Duration started{};
    Duration due{};
    Duration backoff{};
  };

  Status start(Child& child);
  bool removed(const Child& child);

  PoolServer& server_;
  std::vector<std::string> flags_;
  std::vector<Child> children_;
};

}  // namespace gpuyard::server
