// The one door to the pool's services: OpenAI's routes under /v1, and plain HTTP under /services.
//
// It has a thread of its own, which holds every node's tunnel and every request under way. It reads
// the settings and the deployments as they are committed, and tells `control` what it sees.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "net/duplex.h"
#include "net/server.h"
#include "os/events.h"
#include "os/poller.h"

namespace gpuyard::gateway {

// On whose behalf a request is made, and who pays for it.
struct Client {
  std::string user;  // for a key, whoever made it
  std::string team;
  std::optional<std::string> key;  // its id
};

// A chat request that names knowledge bases.
struct Inquiry {
  Client client;
  std::vector<std::string> teams;  // whose bases it may read, the paying one first
  std::vector<std::string> bases;  // as it names them
  std::string question;            // the text of its last user message
};

struct Grounding {
  std::string instructions;  // with the passages; they join the system message
  std::string citations;     // a JSON array, which the answer gets as `citations`
};

struct Hooks {
  // A node's tunnel has fallen silent, which its other connections would notice much later.
  std::function<void(NodeId)> on_silence;
  // Runs a task that may block. False if too many are waiting.
  std::function<bool(std::function<void()>)> in_background;
  // Called within such a task.
  std::function<Result<Grounding>(const Inquiry&)> ground;
};

// What its thread waits on.
struct Means {
  static Result<Means> create();

  os::Poller poller;
  os::Doorbell doorbell;
};

struct Percentiles {
  double p50 = 0;  // seconds
  double p95 = 0;
  double p99 = 0;
};

struct ReplicaFigures {
  int in_flight = 0;
  std::int64_t requests = 0;
  std::optional<double> tokens_per_second;  // of one request
};

// The sums are of the last hour, as far as this server has seen it.
struct Figures {
  int in_flight = 0;
  int waiting = 0;
  std::int64_t answered = 0;
  std::int64_t failed = 0;  // through the pool's fault, those that were shed included
  std::int64_t retried = 0;
  std::int64_t resumed = 0;
  std::optional<Percentiles> first_token;
  std::optional<Percentiles> whole;
  std::map<JobId, ReplicaFigures> replicas;
};

// Safe to use from any thread. Only the last three block, so they are not for the network's threads
// or the engine's.
class Gateway : public engine::Observer {
 public:
  static std::unique_ptr<Gateway> start(engine::Engine& engine, store::Store& store, Hooks hooks,
                                        Means means);

  static bool takes(std::string_view target);
  // The server's own refusals, in OpenAI's shape.
  static net::Response refusal(int status, std::string message);

  virtual void serve(net::Request request, std::shared_ptr<net::Reply> reply) = 0;
  // Takes the place of the node's earlier tunnel.
  virtual void attach(NodeId node, std::unique_ptr<net::Duplex> tunnel) = 0;
  // Call it once a token or a key has been revoked.
  virtual void forget_credentials() = 0;
  // Ends the requests that are under way, and hands their tokens to the engine.
  virtual void stop() = 0;

  // A request of the server's own, such as a POST to /v1/embeddings, which is metered like any
  // other. No key's limits hold it back, and it never reaches an untrusted replica.
  virtual net::Response call(const Client& client, net::Request request) = 0;
  // Hands the engine all that has been metered so far.
  virtual void settle() = 0;
  virtual ByName<Figures> figures() = 0;
};

}  // namespace gpuyard::gateway
