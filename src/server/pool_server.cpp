#include "server/pool_server.h"

#include "api/dispatch.h"
#include "codec/machines.h"
#include "console/site.h"
#include "knowledge/briefing.h"
#include "os/system.h"

namespace gpuyard::server {
namespace {

// For a server that was killed a moment ago to be gone.
constexpr Duration lock_patience = 3s;

bool is_wildcard(const std::string& host) {
  return host.empty() || host == "0.0.0.0" || host == "::";
}

// An address is preferred to the host's name, which other machines often cannot resolve.
std::string outward_host() {
  for (const std::string& address : os::own_addresses()) {
    if (address.find(':') == std::string::npos && !address.starts_with("127.")) return address;
  }
  return os::host_name();
}

knowledge::PostEmbeddings embeddings_of(gateway::Gateway& gateway) {
  return [&gateway](const knowledge::Payer& payer, std::string body) {
    return gateway.call({payer.user, payer.team, payer.key},
                        {.method = "POST", .path = "/v1/embeddings", .body = std::move(body)});
  };
}

}  // namespace

Result<std::unique_ptr<PoolServer>> PoolServer::open(Options options) {
  const std::string folder = options.folder;
  TRY(os::make_folders(folder));
  auto lock = os::lock_file(folder + "/server.lock", lock_patience);
  if (!lock && lock.error().fault == Fault::conflict) {
    return fail(Fault::conflict, "a server is already running on {}; `gpuyard status` shows it",
                folder);
  }
  os::Fd held = TRY(std::move(lock));
  const std::string database = folder + "/pool.db";
  crypto::Identity authority = TRY(open_authority(folder, !os::exists(database)));
  std::string fingerprint = TRY(crypto::inspect(authority.certificate)).fingerprint;
  auto store = TRY(store::Store::open(database));
  auto blobs = TRY(blobs::open_folder(folder + "/blobs"));

  auto server = std::make_unique<PoolServer>(
      std::move(options), std::move(held), std::move(authority), std::move(fingerprint),
      std::move(store), std::move(blobs), TRY(gateway::Means::create()));
  TRY(server->engine_.start({&server->agents_, &server->links_, &server->switchboard_,
                             &server->followers_, &server->depots_, &server->own_nodes_,
                             server->gateway_.get(), &server->library_, &server->monitor_,
                             &server->notifier_}));
  server->library_.start();
  TRY(server->notifier_.start());
  server->rounds_.start(
      {&server->notifier_, &server->monitor_, &server->stocktaker_, &server->reckoner_});
  return server;
}

PoolServer::PoolServer(Options options, os::Fd lock, crypto::Identity authority,
                       std::string fingerprint, std::unique_ptr<store::Store> store,
                       std::unique_ptr<blobs::BlobStore> blobs, gateway::Means means)
    : options_(std::move(options)),
      lock_(std::move(lock)),
      authority_(std::move(authority)),
      store_(std::move(store)),
      blobs_(std::move(blobs)),
      engine_(*store_, codec::builtin_catalog()),
      node_authority_(engine_, authority_, options_.node_certificate_lifetime),
      links_(engine_),
      agents_(links_),
      gateway_(gateway::Gateway::start(engine_, *store_, gateway_hooks(), std::move(means))),
      library_(engine_, *store_, *blobs_, options_.folder + "/knowledge", embeddings_of(*gateway_)),
      followers_(workers_),
      depots_(engine_, *store_, *blobs_, workers_),
      services_{engine_,
                *store_,
                *blobs_,
                node_authority_,
                links_,
                switchboard_,
                *gateway_,
                library_,
                network_checks_,
                workers_,
                followers_,
                depots_,
                own_nodes_,
                options_.folder,
                std::move(fingerprint),
                [this] { return public_url(); },
                &doorman_,
                &card_map_,
                &log_indexes_,
                &running_totals_,
                &monitor_,
                &notifier_,
                &reckoner_},
      port_(options_.listen.port) {}

gateway::Hooks PoolServer::gateway_hooks() {
  const auto hang_up = [this](NodeId node) {
    engine_.post([this, node](engine::Turn& /*turn*/) { links_.close(node); });
  };
  const auto in_background = [this](std::function<void()> task) {
    return workers_.try_post(0, std::move(task));
  };
  const auto ground = [this](const gateway::Inquiry& inquiry) -> Result<gateway::Grounding> {
    const auto& [client, teams, bases, question] = inquiry;
    auto [instructions, citations] =
        TRY(knowledge::brief(library_, *engine_.config(), {client.user, client.team, client.key},
                             teams, bases, question));
    return gateway::Grounding{std::move(instructions), std::move(citations)};
  };
  return {.on_silence = hang_up, .in_background = in_background, .ground = ground};
}

// The gateway has tokens for the engine to commit. That goes next, so that the connections which
// then close are not taken for lost nodes.
PoolServer::~PoolServer() {
  rounds_.stop();
  notifier_.stop();
  gateway_->stop();
  engine_.stop();
  workers_.stop();
  library_.stop();
  switchboard_.stop();
  https_.reset();
}

Result<crypto::Identity> PoolServer::fresh_identity() const {
  std::vector<std::string> hosts;
  if (!is_wildcard(options_.listen.host)) hosts.push_back(options_.listen.host);
  if (options_.advertise) hosts.push_back(options_.advertise->host);
  return own_identity(authority_, std::move(hosts));
}

Status PoolServer::listen() {
  net::ServerOptions options{.listen = options_.listen,
                             .client_authority = authority_.certificate,
                             .refusal = api::refusal};
  options.own = TRY(fresh_identity());
  options.outside = TRY(read_identity(options_.certificate));
  https_ = TRY(
      net::Server::start(options, [this](net::Request request, std::shared_ptr<net::Reply> reply) {
        if (auto file = console::serve(request)) return reply->send(*std::move(file));
        api::dispatch(services_, std::move(request), std::move(reply));
      }));
  port_ = https_->port();
  return {};
}

Status PoolServer::refresh_certificates() {
  const crypto::Identity own = TRY(fresh_identity());
  return https_->replace_identities(own, TRY(read_identity(options_.certificate)));
}

std::string PoolServer::local_url() const {
  const std::string& host = options_.listen.host;
  return net::to_url({is_wildcard(host) ? "127.0.0.1" : host, port_});
}

std::string PoolServer::public_url() const {
  if (options_.advertise) return net::to_url(*options_.advertise);
  return is_wildcard(options_.listen.host) ? net::to_url({outward_host(), port_}) : local_url();
}

}  // namespace gpuyard::server
