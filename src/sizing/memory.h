// The memory that an engine needs for a model.
#pragma once

#include "sizing/facts.h"

namespace gpuyard::sizing {

struct Load {
  InferenceEngine engine = InferenceEngine::llama_cpp;
  std::int64_t context = 0;
  std::optional<int> concurrency;  // if the user named one
  bool embeddings = false;
};

// On each card.
struct Memory {
  Bytes weights;
  Bytes cache;
  Bytes working;

  Bytes total() const { return weights + cache + working; }
};

// Where the user names none.
std::int64_t usual_context(const Facts& facts, const Load& load);
std::int64_t cached_tokens(const Load& load);

// No cards stands for processors alone.
Memory memory_for(const Facts& facts, const Load& load, int cards);

// What the engine can use of a card or slice of this size.
Bytes usable(InferenceEngine engine, Bytes size);
// The least whole number of G of which it can use so much.
Bytes slice_for(InferenceEngine engine, Bytes needed);

bool can_divide(const Facts& facts, InferenceEngine engine, int cards);

}  // namespace gpuyard::sizing
