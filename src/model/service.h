// A service as its team describes it: what its replicas run, how many there are, and who may ask.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/job_spec.h"

namespace gpuyard {

inline constexpr int max_replicas = 1000;

enum class InferenceEngine : std::uint8_t { llama_cpp, vllm, sglang };
constexpr auto names_of(InferenceEngine /*unused*/) {
  return names("llama.cpp", "vllm", "sglang");
}

// Where a model that is no path comes from.
enum class Hub : std::uint8_t { huggingface, modelscope };
constexpr auto names_of(Hub /*unused*/) {
  return names("huggingface", "modelscope");
}

enum class Protocol : std::uint8_t { openai, http };
constexpr auto names_of(Protocol /*unused*/) {
  return names("openai", "http");
}

// What a replica is started from. A change to any of it replaces the replicas.
struct Recipe {
  JobSpec job;
  std::optional<InferenceEngine> engine;  // whose template makes the command, out of the next five
  std::optional<std::string> model;
  std::optional<Hub> hub;
  std::optional<std::string> mirror;
  std::optional<int> context;
  std::vector<std::string> args;
  bool embeddings = false;
  std::optional<std::string> health;
  std::optional<int> concurrency;

  bool operator==(const Recipe&) const = default;
};

struct ReplicaRange {
  int min = 1;
  int max = 1;

  bool operator==(const ReplicaRange&) const = default;
};

struct Scaling {
  std::optional<int> queue;  // requests for each replica, those being answered included
  std::optional<Duration> p95;
  std::optional<Duration> p99;
  Duration idle = 5min;

  bool operator==(const Scaling&) const = default;
};

struct TokenPrices {
  Money input;  // for a million
  Money output;

  auto operator<=>(const TokenPrices&) const = default;
};

struct ServiceSpec {
  std::string name;
  std::optional<std::string> team;  // filled in when it is applied
  Recipe recipe;
  Protocol protocol = Protocol::openai;
  ReplicaRange replicas;
  std::map<std::string, int> spares;  // by cluster
  Scaling scaling;
  std::vector<std::string> shared_with;
  TokenPrices token_prices;
  std::optional<bool> resume;
  Duration ready_within = 30min;
  Duration hold = 5min;
  Duration timeout = 10min;
  int max_waiting = 1000;

  bool operator==(const ServiceSpec&) const = default;
};

// All that can be checked without a pool.
Status check(const ServiceSpec& service);

bool is_open_to(const ServiceSpec& service, std::string_view team);

// The one that it names, or that its command starts.
std::optional<InferenceEngine> engine_of(const Recipe& recipe);
// The most requests that one replica is given at once.
int concurrency_of(const Recipe& recipe);

// A team's documents, which a chat request may draw on. Each team has its own names.
struct KnowledgeSpec {
  std::string name;
  std::optional<std::string> team;       // filled in when it is applied
  std::optional<std::string> embedding;  // names a service
  int passages = 5;                      // that an answer is given

  bool operator==(const KnowledgeSpec&) const = default;
};

}  // namespace gpuyard
