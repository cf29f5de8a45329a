// `gpuyard-fetch model QUESTION`: the facts of a model on Hugging Face or ModelScope, for `serve`.
#pragma once

#include <string_view>

namespace gpuyard::fetch {

// Gives the exit status; see sizing/facts.h.
int describe_model(std::string_view question);

}  // namespace gpuyard::fetch
