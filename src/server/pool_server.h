// A server with all its parts, wired together.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "api/card_map.h"
#include "api/log_indexes.h"
#include "api/network/checks.h"
#include "api/running_totals.h"
#include "api/services.h"
#include "auth/doorman.h"
#include "backends/agents/agent_backend.h"
#include "census/rounds.h"
#include "knowledge/library.h"
#include "monitor/monitor.h"
#include "notify/notifier.h"
#include "os/file.h"
#include "server/identity.h"
#include "stock/reckoner.h"

namespace gpuyard::server {

struct Options {
  std::string folder;
  net::Address listen;
  std::optional<net::Address> advertise;
  std::optional<CertificateFiles> certificate;
  Duration node_certificate_lifetime;
};

class PoolServer {
 public:
  // Locks the folder and loads the pool. Nothing is served until `listen`.
  static Result<std::unique_ptr<PoolServer>> open(Options options);

  PoolServer(Options options, os::Fd lock, crypto::Identity authority, std::string fingerprint,
             std::unique_ptr<store::Store> store, std::unique_ptr<blobs::BlobStore> blobs,
             gateway::Means means);
  PoolServer(const PoolServer&) = delete;
  PoolServer& operator=(const PoolServer&) = delete;
  ~PoolServer();

  Status listen();
  // Makes its own certificate anew, and reads the admin's again.
  Status refresh_certificates();

  const Options& options() const { return options_; }
  engine::Engine& engine() { return engine_; }
  api::OwnNodes& own_nodes() { return own_nodes_; }
  const std::string& authority_fingerprint() const { return services_.authority_fingerprint; }
  std::string local_url() const;   // for this machine
  std::string public_url() const;  // for others

 private:
  Result<crypto::Identity> fresh_identity() const;
  gateway::Hooks gateway_hooks();

  Options options_;
  os::Fd lock_;
  crypto::Identity authority_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<blobs::BlobStore> blobs_;
  engine::Engine engine_;
  auth::NodeAuthority node_authority_;
  links::Links links_;
  links::Switchboard switchboard_;
  api::NetworkChecks network_checks_{engine_, links_};
  backends::AgentBackend agents_;
  api::Workers workers_;
  std::unique_ptr<gateway::Gateway> gateway_;
  knowledge::Library library_;
  auth::Doorman doorman_;
  api::CardMap card_map_{engine_};
  api::LogIndexes log_indexes_{*blobs_};
  api::RunningTotals running_totals_;
  api::Followers followers_;
  api::Depots depots_;
  api::OwnNodes own_nodes_;
  api::Services services_;
  stock::Stocktaker stocktaker_{options_.folder + "/stock"};
  stock::Reckoner reckoner_{stocktaker_, [this] { return engine_.config(); }};
  monitor::Monitor monitor_{engine_, *gateway_, options_.folder};
  notify::Notifier notifier_{engine_, *store_, options_.folder, services_.public_url};
  census::Rounds rounds_{engine_};
  std::atomic<std::uint16_t> port_;
  std::unique_ptr<net::Server> https_;
};

}  // namespace gpuyard::server
