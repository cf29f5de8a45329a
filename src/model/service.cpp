#include "model/service.h"

#include <algorithm>

#include "base/text.h"
#include "model/engines.h"
#include "model/price.h"

namespace gpuyard {
namespace {

constexpr int most_at_once = 100'000;

Status check_recipe(const Recipe& recipe, const std::string& service) {
  if (recipe.engine && recipe.job.command)
    return in_field("command", invalid("cannot go with engine; add to its command with args"));
  if (recipe.engine && !recipe.model) return in_field("model", invalid("is missing"));
  for (const auto& [given, field] : {std::pair{recipe.model.has_value(), "model"},
                                     {recipe.hub.has_value(), "hub"},
                                     {recipe.mirror.has_value(), "mirror"},
                                     {recipe.context.has_value(), "context"},
                                     {!recipe.args.empty(), "args"},
                                     {recipe.embeddings, "embeddings"}}) {
    if (!given || recipe.engine) continue;
    return in_field(field,
                    invalid("needs an engine: {}", joined(names_of(InferenceEngine{}), ", ")));
  }
  if (!recipe.engine && !recipe.job.command && !recipe.job.image)
    return in_field("command", invalid("is missing; give one that listens on $PORT, or an engine"));
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (const auto& path = recipe.health;
      path && (!path->starts_with('/') || !std::ranges::all_of(*path, is_plain)))
    return in_field("health", invalid("must be a path such as /health"));
  TRY(in_field("concurrency", check_range(recipe.concurrency.value_or(1), 1, most_at_once)));
  TRY(in_field("context", check_range(recipe.context.value_or(1), 1, 100'000'000)));
  if (recipe.engine) TRY(check_template(recipe));
  if (recipe.job.env.contains(port_variable))
    return in_field("env.PORT", invalid("is chosen by the node; have the command listen on $PORT"));
  return check(job_of(recipe, service));
}

Status check_numbers(const ServiceSpec& service) {
  const auto [min, max] = service.replicas;
  TRY(in_field("replicas.min", check_range(min, 0, max_replicas)));
  TRY(in_field("replicas.max", check_range(max, min, max_replicas)));
  for (const auto& [cluster, count] : service.spares) {
    TRY(in_field("spares." + cluster, check_range(count, 1, max_replicas)));
    if (std::ranges::count(service.recipe.job.clusters, cluster) == 0) continue;
    return in_field("spares." + cluster, invalid("is one of `clusters`; spares stand in another"));
  }
  const Scaling& scaling = service.scaling;
  TRY(in_field("scaling.queue", check_range(scaling.queue.value_or(1), 1, most_at_once)));
  TRY(in_field("max_waiting", check_range(service.max_waiting, 0, most_at_once)));
  for (const auto& [time, field] : {std::pair{scaling.p95.value_or(1s), "scaling.p95"},
                                    {scaling.p99.value_or(1s), "scaling.p99"},
                                    {scaling.idle, "scaling.idle"},
                                    {service.ready_within, "ready_within"},
                                    {service.timeout, "timeout"}}) {
    if (time <= 0s) return in_field(field, invalid("must be more than 0s"));
  }
  return {};
}

}  // namespace

Status check(const ServiceSpec& service) {
  if (parse_job_id(service.name))
    return in_field("name", invalid("would be taken for a job's id; add a letter"));
  TRY(check_recipe(service.recipe, service.name));
  TRY(check_numbers(service));
  if (std::max(service.token_prices.input, service.token_prices.output) > max_price)
    return in_field("token_prices", invalid("are more than {} for a million", max_price));
  if (service.protocol == Protocol::http && service.token_prices != TokenPrices{})
    return in_field("token_prices", invalid("cannot go with protocol: http, which has no tokens"));
  return {};
}

bool is_open_to(const ServiceSpec& service, std::string_view team) {
  return service.team == team || std::ranges::any_of(service.shared_with, [&](const auto& other) {
           return other == team || other == "*";
         });
}

std::optional<InferenceEngine> engine_of(const Recipe& recipe) {
  if (recipe.engine || !recipe.job.command) return recipe.engine;
  const std::string command = joined(recipe.job.command->words, " ");
  for (const auto& [start, engine] : {std::pair{"llama-server ", InferenceEngine::llama_cpp},
                                      {"vllm serve ", InferenceEngine::vllm},
                                      {"vllm.entrypoints.openai", InferenceEngine::vllm},
                                      {"sglang.launch_server", InferenceEngine::sglang},
                                      {"sglang serve ", InferenceEngine::sglang}}) {
    if (command.find(start) != std::string::npos) return engine;
  }
  return std::nullopt;
}

// llama.cpp divides its context among a fixed number of slots. The others batch what fits.
int concurrency_of(const Recipe& recipe) {
  return recipe.concurrency.value_or(recipe.engine == InferenceEngine::llama_cpp ? 4 : 256);
}

}  // namespace gpuyard
