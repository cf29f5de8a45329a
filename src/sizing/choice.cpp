#include "sizing/choice.h"

#include <algorithm>
#include <bit>

namespace gpuyard::sizing {
namespace {

using enum InferenceEngine;

constexpr std::int64_t shortest_context = 2048;

bool is_sliced(const JobSpec& job) {
  return job.slice || (job.gpus && job.gpus->thousandths);
}

// Of one such card. 0 if it cannot be had.
Bytes part_of(const CardKind& kind, const JobSpec& job) {
  if (kind.unfit) return {};
  if (!is_sliced(job)) return kind.most_in_a_node >= job.gpus->count ? kind.size : Bytes{};
  const Bytes part =
      job.slice ? *job.slice : Bytes{kind.size.count / 1000 * *job.gpus->thousandths};
  return part <= kind.largest_slice ? part : Bytes{};
}

Choice tried(const Facts& facts, const Load& load, const JobSpec& job,
             const std::vector<CardKind>& kinds) {
  const int cards = job.gpus ? job.gpus->count : 1;
  Choice choice{load, cards, job.slice, memory_for(facts, load, cards)};
  for (const CardKind& kind : kinds) {
    if (usable(load.engine, part_of(kind, job)) >= choice.memory.total())
      choice.kinds.push_back(kind);
  }
  return choice;
}

// A slice of more than half a card leaves little for others, and the engine puts the rest to use.
// Nor may a slice shut out a brand that whole cards would let in.
bool is_worth_slicing(const Choice& sliced, const Choice& whole) {
  const auto has_room = [&](const CardKind& kind) {
    return *sliced.slice + *sliced.slice <= kind.size;
  };
  const auto is_let_in = [&](const CardKind& kind) {
    return std::ranges::count(sliced.kinds, kind.runtime, &CardKind::runtime) > 0;
  };
  return std::ranges::any_of(sliced.kinds, has_room) && std::ranges::all_of(whole.kinds, is_let_in);
}

void add_choices(const Facts& facts, const Load& load, const JobSpec& job,
                 const std::vector<CardKind>& kinds, std::vector<Choice>& all) {
  const auto whole = [&](int cards) {
    return tried(facts, load, {.gpus = GpuRequest{.count = cards}}, kinds);
  };
  const Bytes size = slice_for(load.engine, memory_for(facts, load, 1).total());
  const Choice sliced = tried(facts, load, {.slice = size}, kinds);
  const bool insists = job.isolation == Isolation::hardware;
  const bool wants_whole = job.gpus || job.gpu_memory;
  if (insists || (!wants_whole && is_worth_slicing(sliced, whole(1)))) all.push_back(sliced);
  int most = 0;
  for (const CardKind& kind : kinds) most = std::max(most, insists ? 0 : kind.most_in_a_node);
  for (int cards = 1; cards <= most; ++cards) {
    // Other counts seldom divide the vocabulary and the quantised blocks too.
    const bool usual = load.engine == llama_cpp || std::has_single_bit(unsigned(cards));
    if (usual && can_divide(facts, load.engine, cards)) all.push_back(whole(cards));
  }
  if (!insists && !wants_whole && whole(1).kinds.empty()) all.push_back(sliced);  // all are cut up
}

// A slice's share of its node may be less than the engine needs to start.
void add_floors(const Choice& choice, JobSpec& job) {
  const bool light = choice.load.engine == llama_cpp;
  const Cpus least_cpus = whole_cpus(light ? 1 : 2);
  const Bytes least_ram = gib(light ? 2 : 8);
  for (const CardKind& kind : choice.kinds) {
    const double share = static_cast<double>(choice.slice->count) / kind.size.count;
    if (!job.cpus && kind.cpus.count * share < least_cpus.count)
      job.cpus = std::min(least_cpus, kind.cpus);
    if (!job.memory && kind.ram.count * share < least_ram.count)
      job.memory = std::min(least_ram, mib(in_mib(kind.ram)));
  }
}

}  // namespace

std::vector<Choice> choices(const Facts& facts, const Load& load, bool may_shorten,
                            const JobSpec& job, bool counted, const std::vector<CardKind>& kinds) {
  if (job.gpus && job.gpus->count == 0) return {{load, 0, {}, memory_for(facts, load, 0)}};
  std::vector<Choice> all;
  for (Load shorter = load;; shorter.context /= 2) {
    if (counted || job.slice) {
      all.push_back(tried(facts, shorter, job, kinds));
    } else {
      add_choices(facts, shorter, job, kinds, all);
    }
    if (!may_shorten || shorter.context / 2 < shortest_context) break;
  }
  std::erase_if(all, [](const Choice& choice) { return choice.kinds.empty(); });
  return all;
}

JobSpec asking_for(const Choice& choice, JobSpec job, const std::vector<CardKind>& kinds) {
  if (choice.cards == 0) {
    const Bytes needed = slice_for(llama_cpp, choice.memory.total() + gib(1));
    job.gpus = GpuRequest{};
    job.memory = job.memory.value_or(needed);
    return job;
  }
  GpuRequest request = job.gpus.value_or(GpuRequest{});
  request.count = choice.cards;
  job.slice = choice.slice;
  const auto fits = [&](const CardKind& kind) {
    return std::ranges::count(choice.kinds, kind.model, &CardKind::model) > 0;
  };
  // A size, unlike a list of models, also lets in the cards that the pool will get.
  const Bytes least = choice.kinds.empty()
                          ? Bytes{}
                          : std::ranges::min(choice.kinds, {}, &CardKind::nominal).nominal;
  const bool size_says_it = std::ranges::none_of(kinds, [&](const CardKind& kind) {
    if (choice.slice) return kind.unfit.has_value();
    return kind.nominal >= least && kind.most_in_a_node >= choice.cards && !fits(kind);
  });
  if (!choice.kinds.empty() && (!size_says_it || !request.models.empty())) {
    request.models.clear();
    for (const CardKind& kind : choice.kinds) {
      if (std::ranges::count(request.models, kind.model) == 0) request.models.push_back(kind.model);
    }
  } else if (!choice.slice && least > job.gpu_memory.value_or(Bytes{})) {
    job.gpu_memory = least;
  }
  if (!choice.slice || !request.models.empty()) job.gpus = request;
  if (choice.slice) add_floors(choice, job);
  return job;
}

Bytes largest_part(const JobSpec& job, const std::vector<CardKind>& kinds) {
  Bytes largest;
  for (const CardKind& kind : kinds) largest = std::max(largest, part_of(kind, job));
  return largest;
}

}  // namespace gpuyard::sizing
