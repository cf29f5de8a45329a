// All that the routes work with.
#pragma once

#include <set>
#include <string>

#include "api/depots.h"
#include "api/followers.h"
#include "auth/node_identity.h"
#include "blobs/blob_store.h"
#include "gateway/gateway.h"
#include "links/links.h"
#include "links/switchboard.h"

namespace gpuyard {
namespace auth {
class Doorman;
}
namespace knowledge {
class Library;
}
namespace monitor {
class Monitor;
}
namespace notify {
class Notifier;
}
namespace stock {
class Reckoner;
}
}  // namespace gpuyard

namespace gpuyard::api {

class CardMap;
class LogIndexes;
class RunningTotals;
class NetworkChecks;

// The nodes that the server runs itself. For the engine's thread.
struct OwnNodes final : engine::Observer {
  void committed(const control::Changes& changes) override {
    for (const Node& node : changes.removed_nodes) names.erase(node.name);
  }

  std::set<std::string> names;
};

struct Services {
  engine::Engine& engine;
  store::Store& store;
  blobs::BlobStore& blobs;
  auth::NodeAuthority& node_authority;
  links::Links& links;
  links::Switchboard& switchboard;
  gateway::Gateway& gateway;
  knowledge::Library& library;
  NetworkChecks& network_checks;
  Workers& workers;
  Followers& followers;
  Depots& depots;
  const OwnNodes& own_nodes;
  std::string data_folder;
  std::string authority_fingerprint;
  std::function<std::string()> public_url;
  // Set before anything is served.
  auth::Doorman* doorman = nullptr;
  CardMap* card_map = nullptr;
  LogIndexes* log_indexes = nullptr;
  RunningTotals* running_totals = nullptr;
  monitor::Monitor* monitor = nullptr;
  notify::Notifier* notifier = nullptr;
  stock::Reckoner* reckoner = nullptr;
};

}  // namespace gpuyard::api
