#include "cli/serve/plan.h"

#include <algorithm>

#include "base/text.h"
#include "cli/serve/flags.h"
#include "cli/serve/reading.h"
#include "cli/serve/supply.h"
#include "model/model_source.h"

namespace gpuyard::cli {
namespace {

using enum InferenceEngine;
using sizing::CardKind;
using sizing::Choice;
using sizing::Facts;
using sizing::Load;

constexpr std::size_t most_trials = 16;
constexpr std::int64_t most_cpus_unasked = 8;

bool names_cards(const JobSpec& job) {
  return job.gpus || job.slice || job.gpu_memory;
}

Result<ServePlan> plan_unread(ServiceSpec service, const Error& why, const Trial& trial) {
  Recipe& recipe = service.recipe;
  if (why.fault != Fault::not_found && why.fault != Fault::unavailable) return Failure(why);
  if (!recipe.engine && recipe.model->ends_with(".gguf")) recipe.engine = llama_cpp;
  if (!recipe.engine || !names_cards(recipe.job)) {
    return fail(why.fault == Fault::not_found ? Fault::invalid : why.fault,
                "{}. If the nodes can get at it, give {}--gpus or --slice", why.message,
                recipe.engine ? "" : "--engine, and ");
  }
  TRY(trial(service));
  return ServePlan{.service = std::move(service),
                   .reasons = {text("Its size is not checked: {}", why.message)}};
}

Status settle_engine(Recipe& recipe, const Facts& facts) {
  const bool gguf = facts.format == sizing::Format::gguf;
  if (!recipe.engine) recipe.engine = gguf ? llama_cpp : vllm;
  if (recipe.engine == llama_cpp && !gguf)
    return invalid("llama.cpp reads only GGUF; convert the model, or leave out --engine");
  if (recipe.context && facts.context && *recipe.context > *facts.context && recipe.args.empty()) {
    return invalid("--context: the model takes {} tokens, unless the engine's own flags stretch it",
                   *facts.context);
  }
  // For a path, the template sees to it.
  if (recipe.embeddings && recipe.engine == llama_cpp && !facts.names_pooling &&
      hub_name_of(recipe))
    recipe.job.env.emplace("LLAMA_ARG_POOLING", "mean");
  return {};
}

// So that a wrong flag is not reported as a lack of cards.
Status check_unsized(ServiceSpec service, const Trial& trial) {
  JobSpec& job = service.recipe.job;
  if (job.isolation == Isolation::hardware && !job.slice && (!job.gpus || job.gpus->count == 1))
    job.slice = job.gpus && job.gpus->thousandths ? std::nullopt : std::optional(gib(1));
  if (const Status sound = check(service); !sound) return as_of_a_flag(sound.error());
  const Status taken = trial(service);
  return taken || taken.error().fault == Fault::conflict ? Status() : taken;
}

std::string sum_text(const sizing::Memory& memory) {
  return text("{} of weights + {} of cache + {} to work in = {}", rough_size(memory.weights),
              rough_size(memory.cache), rough_size(memory.working), rough_size(memory.total()));
}

std::string cards_text(const Choice& choice, const JobSpec& job) {
  std::vector<std::string> models;
  models.reserve(choice.kinds.size());
  for (const CardKind& kind : choice.kinds) models.push_back(kind.model);
  const std::string of = models.empty() ? "" : " of " + joined(models, " or ");
  if (choice.cards == 0) return text("no card, and {} of RAM", *job.memory);
  if (choice.slice) return text("a slice of {}{}", *choice.slice, of);
  if (job.gpus->thousandths)
    return text("{} of a card{}", decimal_text(*job.gpus->thousandths, 3), of);
  return counted(choice.cards, "whole card") + of;
}

std::vector<std::string> reasons_for(const ServiceSpec& service, const Facts& facts,
                                     const Choice& choice, const Load& wanted) {
  const Load& load = choice.load;
  std::vector<std::string> lines = {
      text("Model: {}{}, {}{}, for {}{}", facts.architecture,
           facts.precision.empty() ? "" : " in " + facts.precision, counted(facts.layers, "layer"),
           facts.experts > 0 ? text(" of {} experts", facts.experts) : "", load.engine,
           load.embeddings ? " to make embeddings" : ""),
      text("Context: {} tokens{}{}", load.context,
           facts.context > load.context ? text(" of the model's {}", *facts.context) : "",
           load.context < wanted.context ? text(", since {} do not fit", wanted.context) : ""),
      text("Memory: {}{}", sum_text(choice.memory), choice.cards > 1 ? " on each card" : ""),
      text("Each replica: {}", cards_text(choice, service.recipe.job))};
  if (facts.cache_bytes_per_token > 0)
    lines[1] += text("; the cache holds {}", cached_tokens(load));
  if (facts.weights_absent)
    lines.emplace_back("Its folder has no weights here, so their size is an estimate");
  return lines;
}

Failure no_room(const Facts& facts, const Load& load, const CardSupply& supply) {
  std::vector<std::string> has;
  for (const CardKind& kind : supply.kinds) {
    if (kind.unfit) continue;
    has.push_back(kind.most_in_a_node > 0
                      ? text("{} {} of {}", kind.most_in_a_node, kind.model, rough_size(kind.size))
                      : text("{} in partitions of {}", kind.model, rough_size(kind.largest_slice)));
  }
  const std::string offer = has.empty() ? "no such cards" : "at most " + joined(has, ", or ");
  return fail(Fault::conflict,
              "the model needs {}, and one node gives team {} {}{}{}. Try a smaller quantisation, "
              "--context or --concurrency{}",
              sum_text(memory_for(facts, load, 1)), supply.team, offer,
              supply.passed_over.empty() ? "" : "; ", joined(supply.passed_over, "; "),
              load.engine == llama_cpp ? ", or --gpus 0" : "");
}

// The estimate may be wrong, and the engine's own flags may make it so. Weights that cannot fit
// are certain.
Result<Choice> as_told(const Facts& facts, const Load& load, const Recipe& recipe,
                       const CardSupply& supply, std::string& doubt) {
  const JobSpec& job = recipe.job;
  const int cards = job.gpus ? job.gpus->count : 1;
  Choice choice{load, cards, job.slice, memory_for(facts, load, cards)};
  const Bytes part = largest_part(job, supply.kinds);
  if (part == Bytes{}) return choice;  // the server says what the nodes lack
  if (choice.memory.weights > part && recipe.args.empty()) {
    return fail(Fault::conflict,
                "its weights alone take {} of a card, and {} gives at most {}; leave that out",
                rough_size(choice.memory.weights), job.slice ? "--slice" : "--gpus",
                rough_size(part));
  }
  doubt = text("It may not fit: the engine can use {} of what was asked for",
               rough_size(sizing::usable(load.engine, part)));
  return choice;
}

}  // namespace

Result<ServePlan> plan_model(Session& session, ServiceSpec service, bool counted,
                             const Trial& trial) {
  Recipe& recipe = service.recipe;
  if (!recipe.engine && recipe.job.environment) {
    // As the ready environments are named.
    for (const InferenceEngine engine : {llama_cpp, vllm, sglang}) {
      if (recipe.job.environment == to_text(engine)) recipe.engine = engine;
    }
  }
  const auto read = read_model(recipe);
  if (!read) return plan_unread(std::move(service), read.error(), trial);
  const Facts& facts = *read;
  recipe.embeddings = recipe.embeddings || facts.embeddings;
  TRY(settle_engine(recipe, facts));
  TRY(check_unsized(service, trial));

  Load load{*recipe.engine, 0, recipe.concurrency, recipe.embeddings};
  load.context = recipe.context ? *recipe.context : usual_context(facts, load);
  if (counted && recipe.job.gpus->count > 1 &&
      !can_divide(facts, load.engine, recipe.job.gpus->count) && recipe.args.empty()) {
    return invalid("--gpus: {} cannot share out {} attention heads and {} of cache among {} cards",
                   load.engine, facts.heads, facts.cache_heads, recipe.job.gpus->count);
  }
  const CardSupply supply = TRY(supply_for(session, service, facts));
  const bool no_cards = supply.kinds.empty() && supply.passed_over.empty();
  if (no_cards && load.engine == llama_cpp && !names_cards(recipe.job))
    recipe.job.gpus = GpuRequest{};

  std::string doubt;
  std::vector<Choice> all =
      choices(facts, load, !recipe.context, recipe.job, counted, supply.kinds);
  if (all.empty() && (counted || recipe.job.slice || (no_cards && recipe.job.gpus)))
    all.push_back(TRY(as_told(facts, load, recipe, supply, doubt)));
  if (all.empty()) return no_room(facts, load, supply);

  std::optional<Error> refusal;
  for (const Choice& choice : std::span(all).first(std::min(all.size(), most_trials))) {
    ServePlan plan{service, facts, choice.memory};
    JobSpec& job = plan.service.recipe.job = asking_for(choice, recipe.job, supply.kinds);
    plan.service.recipe.context = static_cast<int>(choice.load.context);
    // A small model gains nothing from more than the one that a job has anyway.
    if (choice.cards == 0 && !job.cpus && choice.memory.weights > mib(256))
      job.cpus =
          whole_cpus(std::clamp<std::int64_t>(supply.most_cpus.count / 2000, 1, most_cpus_unasked));
    if (const Status taken = trial(plan.service); !taken) {
      if (taken.error().fault != Fault::conflict) return Failure(taken.error());
      refusal = refusal.value_or(taken.error());
      continue;
    }
    plan.reasons = reasons_for(plan.service, facts, choice, load);
    if (!doubt.empty()) plan.reasons.push_back(doubt);
    if (refusal) plan.reasons.push_back("The first choice was refused: " + refusal->message);
    if (choice.cards > 0 && !supply.passed_over.empty())
      plan.reasons.push_back("Passed over: " + joined(supply.passed_over, "; "));
    return plan;
  }
  return Failure(*refusal);
}

}  // namespace gpuyard::cli
