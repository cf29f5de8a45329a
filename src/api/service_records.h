// What users see of services, keys and logged prompts.
#pragma once

#include "codec/service_types.h"
#include "gateway/gateway.h"
#include "store/serving.h"

namespace gpuyard::api {

enum class ServiceState : std::uint8_t {
  starting,
  ready,
  degraded,
  updating,
  sleeping,
  failing,
  stopped
};
constexpr auto names_of(ServiceState /*unused*/) {
  return names("starting", "ready", "degraded", "updating", "sleeping", "failing", "stopped");
}

enum class ReplicaState : std::uint8_t {
  queued,
  starting,
  ready,
  leaving,
  unwell,
  draining,
  stopping
};
constexpr auto names_of(ReplicaState /*unused*/) {
  return names("queued", "starting", "ready", "leaving", "unwell", "draining", "stopping");
}

struct ReplicaRecord {
  JobId job;
  ReplicaState state = ReplicaState::queued;
  std::optional<std::string> reason;
  int revision = 0;
  bool spare = false;
  std::optional<std::string> cluster;
  std::optional<std::string> node;
  std::optional<std::string> gpus;
  gateway::ReplicaFigures figures;
};

struct ServiceRecord {
  std::string name;
  std::string team;
  Protocol protocol = Protocol::openai;
  std::string url;
  ServiceState state = ServiceState::starting;
  int ready = 0;  // these two leave out the spares
  int wanted = 0;
  int spares = 0;  // that are ready
  ReplicaRange range;
  TokenPrices token_prices;
  std::string currency;
  bool simulated = false;
  gateway::Figures figures;
  std::optional<double> availability;

  // The rest is for its own team.
  std::optional<int> revision;
  std::optional<std::string> rolled_back;
  std::optional<Setback> setback;
  std::optional<Time> next_try;
  std::optional<std::int64_t> tokens;
  std::optional<Money> cost;
  std::optional<Money> cost_per_million;
  std::vector<ReplicaRecord> replicas;
};

// Of a service that exists. `figures` and `tokens` are the gateway's and the store's.
ServiceRecord record_of(const control::State& state, const ServiceSpec& service, const User& reader,
                        const gateway::Figures& figures, std::int64_t tokens, Time now);

struct ScaleRequest {
  ReplicaRange replicas;
};

struct KeyRequest {
  std::optional<std::string> team;
  std::optional<std::string> note;
  std::optional<Duration> expires;
  KeyTerms terms;
};

struct IssuedKey {
  std::string key;
  std::string url;
  ApiKey record;
};

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<gateway::Percentiles>);
const Type& describe(Tag<api::ReplicaRecord>);
const Type& describe(Tag<api::ServiceRecord>);
const Type& describe(Tag<api::ScaleRequest>);
const Type& describe(Tag<api::KeyRequest>);
const Type& describe(Tag<api::IssuedKey>);
const Type& describe(Tag<store::Prompt>);

}  // namespace gpuyard::codec
