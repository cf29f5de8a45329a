// What the engines' templates ask of cards and images, for those who place their replicas.
#pragma once

#include <vector>

#include "model/service.h"

namespace gpuyard {

// How many thousandths of its card a replica may fill, where nothing holds it to its slice.
inline constexpr const char* share_variable = "GPUYARD_CARD_THOUSANDTHS";

// Those that `runtime: any` stands for.
std::vector<Runtime> runtimes_of(InferenceEngine engine);

// How many thousandths of a card or slice of this size vLLM and SGLang are told to fill.
int filled_thousandths(Bytes size);

// An Environment's variants, with the recipe's model mounted into each image.
Variants with_model_mounted(Variants variants, const Recipe& recipe);

// The same on processors alone, if its engine can do that and it has not asked for cards.
std::optional<Recipe> without_cards(const Recipe& recipe);

}  // namespace gpuyard
