#include "sizing/memory.h"

#include <algorithm>

#include "model/engine_needs.h"

namespace gpuyard::sizing {
namespace {

using enum InferenceEngine;

constexpr std::int64_t usual_cache = 32768;      // tokens
constexpr std::int64_t ordinary_request = 2048;  // tokens

// Anything larger fits nowhere, and could overflow.
Bytes bytes(double count) {
  return {static_cast<std::int64_t>(std::min(count, static_cast<double>(largest_file.count)))};
}

// These are judgements: one batch's scores and activations, and what the driver and the engine
// keep for themselves.
Bytes working_memory(const Facts& facts, const Load& load, int cards) {
  const auto words = static_cast<double>(facts.encoder ? 0 : facts.vocabulary);
  const auto width = static_cast<double>(facts.width);
  if (load.engine == llama_cpp) {
    const double batch = load.embeddings ? static_cast<double>(load.context) : 512;
    return mib(cards > 0 ? 768 : 256) + bytes(batch * 4 * (words + 16 * width));
  }
  const double scores = load.embeddings ? 0 : load.concurrency.value_or(256) * 16 * words;
  return gib(cards > 1 ? 2 : 1) + bytes(scores + 8192 * 16 * width);
}

}  // namespace

std::int64_t usual_context(const Facts& facts, const Load& load) {
  const std::int64_t usual = load.embeddings ? 4096 : load.engine == llama_cpp ? 8192 : usual_cache;
  return std::min(usual, facts.context.value_or(usual));
}

// llama.cpp sets a whole context aside for each request. The others share one store of tokens.
std::int64_t cached_tokens(const Load& load) {
  if (load.engine == llama_cpp)
    return load.context * concurrency_of({.engine = load.engine, .concurrency = load.concurrency});
  if (!load.concurrency) return std::max(load.context, std::min(4 * load.context, usual_cache));
  return std::max(load.context, *load.concurrency * std::min(load.context, ordinary_request));
}

// llama.cpp gives each card whole layers, and the last one the output too. The others give each a
// part of every layer.
Memory memory_for(const Facts& facts, const Load& load, int cards) {
  const std::int64_t parts = std::max(cards, 1);
  const auto weights = static_cast<double>(facts.weight_bytes);
  const double cache = static_cast<double>(facts.cache_bytes_per_token) * cached_tokens(load);
  const Bytes working = working_memory(facts, load, cards);
  if (load.engine != llama_cpp) {
    const std::int64_t cache_parts = std::clamp<std::int64_t>(facts.cache_heads, 1, parts);
    return {bytes(weights / parts), bytes(cache / cache_parts), working};
  }
  const std::int64_t layers = std::min((facts.layers + parts - 1) / parts + 1, facts.layers);
  const double share = static_cast<double>(layers) / facts.layers;
  return {bytes(weights * share), bytes(cache * share), working};
}

Bytes usable(InferenceEngine engine, Bytes size) {
  return engine == llama_cpp ? size : Bytes{size.count / 1000 * filled_thousandths(size)};
}

Bytes slice_for(InferenceEngine engine, Bytes needed) {
  Bytes size = gib(std::max<std::int64_t>(needed.count >> 30, 1));
  while (usable(engine, size) < needed) size += gib(1);
  return size;
}

bool can_divide(const Facts& facts, InferenceEngine engine, int cards) {
  if (engine == llama_cpp) return true;
  const std::int64_t cached = std::max<std::int64_t>(facts.cache_heads, 1);
  return facts.heads % cards == 0 && (cached % cards == 0 || cards % cached == 0);
}

}  // namespace gpuyard::sizing
