// The nodes that `up` brings with it: this machine, and any simulated ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/pool_server.h"

namespace gpuyard::server {

struct OwnNode {
  std::string name;
  std::string cluster;
  std::vector<std::string> flags;  // for its agent
};

// Applies the file's documents, unless a file with just these bytes was applied before. Without a
// file, the simulated nodes of the last one come back, but for those that have been removed.
Result<std::vector<OwnNode>> prepare_own_nodes(PoolServer& server, const User& admin,
                                               const std::optional<std::string>& simulate);

}  // namespace gpuyard::server
