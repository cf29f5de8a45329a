// A replica runs `bash -c SCRIPT ENGINE MODEL WORD...`. The script is ours, and what users wrote
// reaches it only as those words. It keeps to what sh knows, since an image may have no bash.
#include "model/engines.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "model/engine_needs.h"
#include "model/model_source.h"

namespace gpuyard {
namespace {

using enum InferenceEngine;

// Left to itself, llama.cpp takes memory for all that the model was trained on.
constexpr int llama_context = 4096;

// A brand's own scripts read their arguments, so they are run from a function that has none. One
// that the service's variables or its environment's setup has already run is left alone.
constexpr const char* brand_setup = R"(model=$1; shift
load() { if [ -z "$loaded" ] && [ -r "$file" ]; then . "$file"; fi; }
case $GPUYARD_RUNTIME in
cann) loaded=$ASCEND_HOME_PATH file=/usr/local/Ascend/ascend-toolkit/set_env.sh; load
  loaded=$ATB_HOME_PATH file=/usr/local/Ascend/nnal/atb/set_env.sh; load;;
dtk) loaded=$DTKROOT file=/opt/dtk/env.sh; load;;
esac
)";

// Its own images keep it in /app, with its libraries.
constexpr const char* find_llama =
    R"(if ! command -v llama-server >/dev/null && [ -x /app/llama-server ]; then
  export PATH="$PATH:/app" LD_LIBRARY_PATH="/app${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
)";

// It makes no embeddings with a model that names no way of pooling, and must not be told one for a
// model that does.
constexpr const char* choose_pooling =
    R"(head -c 33554432 "$model" | grep -aq '\.pooling_type' || export LLAMA_ARG_POOLING="${LLAMA_ARG_POOLING:-mean}"
)";

constexpr const char* sglang_on_ascend =
    R"(if [ "$GPUYARD_RUNTIME" = cann ]; then set -- --device npu --attention-backend ascend "$@"; fi
)";

// It takes its key from no variable, and anybody on the node can read a command line.
constexpr const char* sglang_with_key =
    R"(-c 'import os, runpy, sys; sys.argv += ["--api-key=" + os.environ["GPUYARD_REPLICA_KEY"]]; )"
    R"(runpy.run_module("sglang.launch_server", run_name="__main__", alter_sys=True)')";

struct Template {
  std::string program;
  std::string preparation;  // lines of the script
  std::string arguments;    // for the shell, before the words
  std::vector<std::string> words;
  Environment env;

  template <class T>
  void add(const char* flag, const T& value) {
    words.insert(words.end(), {flag, text("{}", value)});
  }
};

bool leaves_cards_open(const JobSpec& job) {
  return !job.gpus && !job.gpu_memory && !job.slice;
}

bool has_cards(const JobSpec& job) {
  return !job.gpus || job.gpus->count > 0;
}

bool is_sliced(const JobSpec& job) {
  return job.slice || (job.gpus && job.gpus->thousandths);
}

std::int64_t llama_tokens(const Recipe& recipe) {
  return std::int64_t{recipe.context.value_or(llama_context)} * concurrency_of(recipe);
}

std::string model_word(const Recipe& recipe, Template& made) {
  const auto name = hub_name_of(recipe);
  if (!name) {
    const auto [variable, rest] = path_of(*recipe.model);
    if (!variable.empty()) made.preparation.insert(0, text("model=${{{}:?}}$model\n", variable));
    return rest;
  }
  if (!name->picks_file()) return *recipe.model;
  if (recipe.hub != Hub::modelscope) return name->repository;
  return text("{}/models/{}/resolve/master/{}", endpoint_of(Hub::modelscope, recipe.mirror),
              name->repository, name->pick);
}

// For llama.cpp, which knows only the routes of Hugging Face. A file is asked of ModelScope by its
// own route.
const char* model_flag(const Recipe& recipe, Template& made) {
  const auto name = hub_name_of(recipe);
  if (!name) return "--model";
  if (recipe.hub || recipe.mirror) {
    made.env["MODEL_ENDPOINT"] =
        endpoint_of(recipe.hub.value_or(Hub::huggingface), recipe.mirror) + "/";
  }
  if (recipe.hub == Hub::modelscope) made.env["HF_TOKEN"] = "";  // it would be sent there
  if (name->picks_file() && recipe.hub == Hub::modelscope) return "--model-url";
  if (name->picks_file()) made.add("--hf-file", name->pick);
  return "--hf-repo";
}

Template llama_template(const Recipe& recipe, const std::string& service) {
  const JobSpec& job = recipe.job;
  Template made{.program = "llama-server", .preparation = find_llama};
  made.arguments = text(R"({} "$model")", model_flag(recipe, made));
  made.add("--alias", service);
  made.add("--parallel", concurrency_of(recipe));
  made.add("--ctx-size", llama_tokens(recipe));
  made.add("--n-gpu-layers", has_cards(job) ? 999 : 0);
  // It counts the machine's processors, not its own.
  if (job.cpus || !has_cards(job))
    made.add("--threads", (job.cpus.value_or(whole_cpus(1)).count + 999) / 1000);
  // It would keep 8G of old prompts in RAM. Older releases refuse the flag, but not the variable.
  if (job.memory || is_sliced(job) || !has_cards(job)) {
    made.env["LLAMA_ARG_CACHE_RAM"] = std::to_string(in_mib(job.memory.value_or(gib(2))) / 8);
  }
  if (!recipe.embeddings) return made;
  made.words.emplace_back("--embeddings");
  // An input must go through in one batch.
  made.add("--batch-size", recipe.context.value_or(llama_context));
  made.add("--ubatch-size", recipe.context.value_or(llama_context));
  if (!hub_name_of(recipe)) made.preparation += choose_pooling;
  return made;
}

// What vLLM and SGLang have in common: they fill a share of what they take for the card's memory.
void add_share(const Recipe& recipe, const char* flag, int most, Template& made) {
  if (!is_sliced(recipe.job)) return;
  // The size of a fraction is known only on its card. It is taken for a small one.
  const int filled = std::min(filled_thousandths(recipe.job.slice.value_or(gib(6))), most);
  made.preparation +=
      text("share=$(printf 0.%03d $((${{{}:-1000}} * {} / 1000)))\n", share_variable, filled);
  made.arguments += text(R"( {} "$share")", flag);
}

void add_hub(const Recipe& recipe, const char* use_modelscope, Template& made) {
  if (recipe.hub) made.env[use_modelscope] = recipe.hub == Hub::modelscope ? "true" : "false";
  if (!recipe.mirror) return;
  const std::string endpoint = endpoint_of(Hub::huggingface, recipe.mirror);
  if (recipe.hub == Hub::modelscope) {
    made.env["MODELSCOPE_DOMAIN"] = endpoint.substr(endpoint.find("//") + 2);
  } else {
    made.env["HF_ENDPOINT"] = endpoint;
  }
}

Template vllm_template(const Recipe& recipe, const std::string& service) {
  Template made{.program = "vllm",
                .arguments = R"(serve "$model" --tensor-parallel-size "$GPUYARD_GPUS_PER_NODE")"};
  add_share(recipe, "--gpu-memory-utilization", 1000, made);
  add_hub(recipe, "VLLM_USE_MODELSCOPE", made);
  made.add("--served-model-name", service);
  made.add("--max-num-seqs", concurrency_of(recipe));
  if (recipe.context) made.add("--max-model-len", *recipe.context);
  if (recipe.embeddings) made.add("--runner", "pooling");
  return made;
}

Template sglang_template(const Recipe& recipe, const std::string& service) {
  Template made{.program = "python3",
                .preparation = sglang_on_ascend,
                .arguments = text(R"({} --model-path "$model" --tp-size "$GPUYARD_GPUS_PER_NODE")",
                                  sglang_with_key)};
  // Its share leaves out what it computes with.
  const Bytes size = recipe.job.slice.value_or(gib(12));
  add_share(recipe, "--mem-fraction-static", std::min(filled_thousandths({size.count / 2}), 850),
            made);
  add_hub(recipe, "SGLANG_USE_MODELSCOPE", made);
  made.add("--served-model-name", service);
  made.add("--max-running-requests", concurrency_of(recipe));
  if (recipe.context) made.add("--context-length", *recipe.context);
  if (recipe.embeddings) made.words.emplace_back("--is-embedding");
  return made;
}

std::string script_of(const Template& made) {
  return text(R"({0}{1}if ! command -v {2} >/dev/null; then
  echo "gpuyard: there is no {2} on the service's PATH; install it, or name an image or an environment" >&2; exit 127
fi
exec {2} {3} --host 127.0.0.1 --port "$PORT" "$@")",
              brand_setup, made.preparation, made.program, made.arguments);
}

void mount_model(const Recipe& recipe, std::vector<Mount>& mounts) {
  const auto mount = mount_for(*recipe.model);
  const auto shows_it = [&](const Mount& other) {
    return is_within(*recipe.model, {other.target});
  };
  if (mount && std::ranges::none_of(mounts, shows_it) &&
      std::ranges::none_of(recipe.job.mounts, shows_it))
    mounts.push_back(*mount);
}

Status check_model(const Recipe& recipe) {
  const std::string& model = *recipe.model;
  if (model.empty() || model.starts_with('-') || printable(model) != model)
    return invalid("expected a path, or a name such as Qwen/Qwen3-8B, not {}", quoted(model));
  if (model.find("://") != std::string::npos)
    return invalid("cannot be an address; give OWNER/NAME, and hub or mirror");
  const auto name = hub_name_of(recipe);
  if (name && !name->pick.empty() && recipe.engine != llama_cpp)
    return invalid("picks a GGUF file, which needs engine: llama.cpp");
  if (name) return {};
  if (recipe.hub || recipe.mirror)
    return invalid("must be OWNER/NAME to go with {}", recipe.hub ? "hub" : "mirror");
  if (recipe.job.image && !recipe.job.workdir && !model.starts_with('/') && !model.starts_with('$'))
    return invalid("must begin with / to be found in an image");
  return {};
}

Status check_args(const Recipe& recipe) {
  for (const std::string_view word : recipe.args) {
    const std::string_view flag = word.substr(0, word.find('='));
    for (const char* own : {"--host", "--port", "--api-key", "--served-model-name"}) {
      if (flag == own) return invalid("cannot have {}: the gateway counts on the template's", flag);
    }
  }
  return {};
}

Status check_hub(const Recipe& recipe) {
  if (!recipe.mirror) return {};
  TRY(check_mirror(*recipe.mirror));
  if (recipe.hub != Hub::modelscope || recipe.engine == llama_cpp) return {};
  if (recipe.mirror->starts_with("https://")) return {};
  return invalid("must begin with https://, as {} reaches ModelScope in no other way",
                 *recipe.engine);
}

}  // namespace

std::vector<Runtime> runtimes_of(InferenceEngine engine) {
  std::vector runtimes = {Runtime::cuda, runtime_of(Vendor::amd), runtime_of(Vendor::ascend)};
  if (engine == llama_cpp) runtimes.push_back(runtime_of(Vendor::mthreads));
  if (engine == vllm) runtimes.push_back(runtime_of(Vendor::hygon));
  return runtimes;
}

// The driver's own 1G comes out of the rest. vLLM will not start unless all of its share is free.
int filled_thousandths(Bytes size) {
  const std::int64_t size_mib = std::max<std::int64_t>(in_mib(size), 1);
  return static_cast<int>(std::clamp<std::int64_t>((size_mib - 1024) * 1000 / size_mib, 100, 900));
}

Status check_template(const Recipe& recipe) {
  TRY(in_field("model", check_model(recipe)));
  TRY(in_field("mirror", check_hub(recipe)));
  TRY(in_field("args", check_args(recipe)));
  if (recipe.job.nodes > 1) {
    return in_field(
        "nodes", invalid("the template of {} keeps to one node; give a command", *recipe.engine));
  }
  if (!has_cards(recipe.job) && recipe.engine != llama_cpp) {
    return in_field("gpus", invalid("the template of {} needs a card; llama.cpp runs without one",
                                    *recipe.engine));
  }
  if (recipe.engine == llama_cpp && llama_tokens(recipe) > std::numeric_limits<int>::max())
    return in_field("context", invalid("times concurrency is more than llama.cpp can count"));
  return {};
}

JobSpec job_of(const Recipe& recipe, const std::string& service) {
  JobSpec job = recipe.job;
  if (!recipe.engine) return job;
  Template made = recipe.engine == llama_cpp ? llama_template(recipe, service)
                  : recipe.engine == vllm    ? vllm_template(recipe, service)
                                             : sglang_template(recipe, service);
  const std::string model = model_word(recipe, made);
  std::vector<std::string> words = {"bash", "-c", script_of(made),
                                    std::string(to_text(*recipe.engine)), model};
  words.insert(words.end(), made.words.begin(), made.words.end());
  words.insert(words.end(), recipe.args.begin(), recipe.args.end());
  job.command = JobCommand{std::move(words)};
  job.env.merge(made.env);  // its own win
  if (!job.gpus) job.gpus = GpuRequest{.count = 1};
  if (job.image || job.sandbox) mount_model(recipe, job.mounts);
  return job;
}

// They only keep it to those brands. The script does the rest, so that it holds for an
// Environment's variants and for the pool's default runtime too.
Variants variants_of(const Recipe& recipe) {
  Variants variants;
  const JobSpec& job = recipe.job;
  if (!recipe.engine || job.environment || job.runtime != Runtime::any || !has_cards(job))
    return variants;
  for (const Runtime& runtime : runtimes_of(*recipe.engine))
    variants.try_emplace(std::string(runtime.name()));
  return variants;
}

Variants with_model_mounted(Variants variants, const Recipe& recipe) {
  for (auto& [_, variant] : variants) {
    if (variant.image) mount_model(recipe, variant.mounts);
  }
  return variants;
}

std::optional<Recipe> without_cards(const Recipe& recipe) {
  const JobSpec& job = recipe.job;
  if (recipe.engine != llama_cpp || !leaves_cards_open(job) || job.runtime || job.environment ||
      job.form || (job.needs && job.needs->about_cards()))
    return std::nullopt;
  Recipe plain = recipe;
  plain.job.gpus = GpuRequest{};
  return plain;
}

std::optional<std::string> health_path_of(const Recipe& recipe) {
  return recipe.health || !engine_of(recipe) ? recipe.health : "/health";
}

}  // namespace gpuyard
