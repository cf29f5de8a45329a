// The facts of a model that is a config.json with files of weights beside it.
#pragma once

#include "sizing/repository.h"

namespace gpuyard::sizing {

bool has_weights(const Repository& repository);

Result<Facts> transformers_facts(Repository& repository);

}  // namespace gpuyard::sizing
