#include "model/engines.h"

namespace gpuyard {

Status check_template(const Recipe& recipe) {
  if (recipe.engine == InferenceEngine::llama_cpp) return {};
  return in_field("engine", invalid("{} has no template yet", *recipe.engine));
}

JobSpec job_of(const Recipe& recipe, const std::string& service) {
  JobSpec job = recipe.job;
  if (!recipe.engine) return job;
  JobCommand words{{"llama-server", "-m", *recipe.model, "--alias", service}};
  words.words.insert(words.words.end(), recipe.args.begin(), recipe.args.end());
  job.command = {{"exec " + to_text(words) + " --port $PORT"}, /*script=*/true};
  return job;
}

Variants variants_of(const Recipe& /*recipe*/) {
  return {};
}

std::optional<std::string> health_path_of(const Recipe& recipe) {
  return recipe.health || !engine_of(recipe) ? recipe.health : "/health";
}

}  // namespace gpuyard
