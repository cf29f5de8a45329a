// Finding the model that a user has named, here or on a hub, and reading its facts.
#pragma once

#include "sizing/facts.h"

namespace gpuyard::cli {

// Makes the recipe say exactly what the nodes are to load, and from where. The fault is not_found
// or unavailable if the model may be all right, and merely out of this machine's reach.
Result<sizing::Facts> read_model(Recipe& recipe);

// For a service that has none.
std::string name_after(std::string_view model);

}  // namespace gpuyard::cli
