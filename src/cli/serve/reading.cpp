#include "cli/serve/reading.h"

#include "base/text.h"
#include "codec/json.h"
#include "model/ids.h"
#include "model/model_source.h"
#include "os/file.h"
#include "os/subprocess.h"
#include "os/system.h"
#include "sizing/gguf.h"
#include "sizing/repository.h"

namespace gpuyard::cli {
namespace {

using sizing::Facts;
using sizing::Format;

constexpr Duration hub_patience = 5min;

std::optional<Format> format_for(const Recipe& recipe) {
  if (!recipe.engine) return std::nullopt;
  return recipe.engine == InferenceEngine::llama_cpp ? Format::gguf : Format::transformers;
}

// By the variables that the engines and the hubs' own tools obey. They are written down, since an
// image would not inherit them.
Status settle_hub(Recipe& recipe) {
  const auto is_on = [](const char* name) {
    const std::string value = folded(os::variable(name).value_or(""));
    return value == "true" || value == "1";
  };
  const bool modelscope = is_on("VLLM_USE_MODELSCOPE") || is_on("SGLANG_USE_MODELSCOPE");
  if (!recipe.hub) recipe.hub = modelscope ? Hub::modelscope : Hub::huggingface;
  const char* source = "--mirror";
  if (!recipe.mirror) {
    source = recipe.hub == Hub::modelscope ? "MODELSCOPE_DOMAIN" : "HF_ENDPOINT";
    recipe.mirror = os::variable(source);
    if (recipe.mirror && recipe.hub == Hub::modelscope &&
        recipe.mirror->find("://") == std::string::npos)
      recipe.mirror->insert(0, "https://");
  }
  return recipe.mirror ? in_field(source, check_mirror(*recipe.mirror)) : Status();
}

Result<Facts> ask_hub(const Recipe& recipe) {
  const sizing::Question question{*recipe.model, *recipe.hub,
                                  endpoint_of(*recipe.hub, recipe.mirror), format_for(recipe)};
  const auto ran = os::run_program(
      {os::sibling_program("gpuyard-fetch"), sizing::hub_argument, codec::to_json(question)},
      {.time = hub_patience});
  if (ran && ran->status == 0) return codec::from_json<Facts>(ran->out);
  if (ran && ran->status == sizing::model_is_wrong) return invalid("{}", ran->out);
  if (ran && ran->status == sizing::hub_is_away) return fail(Fault::unavailable, "{}", ran->out);
  return fail(Fault::unavailable, "gpuyard-fetch, which reads hubs and needs libcurl, failed: {}",
              ran ? std::string(trimmed(ran->err)) : ran.error().message);
}

Result<Facts> read_from_hub(Recipe& recipe, const HubName& name) {
  Facts facts = TRY(ask_hub(recipe));
  if (facts.file) recipe.model = text("{}:{}", name.repository, *facts.file);
  return facts;
}

// FOLDER:PICK, unless the whole is a path.
std::pair<std::string, std::string> path_and_pick(const std::string& model) {
  const std::size_t colon = model.rfind(':');
  if (colon == std::string::npos || os::exists(model) || !os::exists(model.substr(0, colon)))
    return {model, ""};
  return {model.substr(0, colon), model.substr(colon + 1)};
}

Result<Facts> read_from_disk(Recipe& recipe) {
  const auto [path, pick] = path_and_pick(*recipe.model);
  if (!path_of(path).variable.empty() && !os::exists(path))
    return fail(Fault::not_found, "only the nodes know where that is");
  recipe.model = os::absolute(path);
  Facts facts = TRY(sizing::facts_at(*recipe.model, pick, format_for(recipe)));
  if (facts.file) recipe.model = facts.file;
  return facts;
}

}  // namespace

Result<Facts> read_model(Recipe& recipe) {
  const std::string given = *recipe.model;
  if (given.empty() || given.find("://") != std::string::npos) {
    return invalid("MODEL is a path, or OWNER/NAME with --hub and --mirror; not {}", quoted(given));
  }
  const bool hub_is_named = recipe.hub || recipe.mirror;
  const bool is_here = !hub_is_named && os::exists(path_and_pick(given).first);
  const auto name = is_here ? std::nullopt : hub_name_of(recipe);
  if (hub_is_named && !name)
    return invalid("a model on a hub is named OWNER/NAME, not {}", quoted(given));
  if (name) TRY(settle_hub(recipe));
  auto facts = name ? read_from_hub(recipe, *name) : read_from_disk(recipe);
  if (facts) return facts;
  Error error = facts.error();
  if (given.ends_with(error.file)) error.file.clear();
  return fail(error.fault, "{}: {}", printable(given), to_text(error));
}

std::string name_after(std::string_view model) {
  const std::string path = path_and_pick(std::string(model)).first;
  const auto on_a_hub = os::exists(path) ? std::nullopt : hub_name_of(model);
  std::string name = on_a_hub ? on_a_hub->repository : os::absolute(path);
  // A folder of Hugging Face's cache is named after a commit.
  if (const std::size_t cache = name.find("/models--"); cache != std::string::npos) {
    name = name.substr(0, name.find('/', cache + 1));
    name.erase(0, name.rfind("--") + 2);
  }
  name.erase(0, name.rfind('/') + 1);
  if (sizing::parts_of(name).size() > 1) name.resize(name.rfind("-of-") - 6);
  name = folded(name);
  if (name.ends_with(".gguf") || name.ends_with("-gguf")) name.resize(name.size() - 5);
  return name.empty() || name.starts_with('-') || parse_job_id(name) ? "model-" + name : name;
}

}  // namespace gpuyard::cli
