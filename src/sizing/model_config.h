// A model's config.json, as Transformers writes it.
#pragma once

#include "codec/value.h"
#include "sizing/facts.h"

namespace gpuyard::sizing {

// Facts::weight_bytes is worked out from the model's shape, and is 0 if that does not say enough.
Result<Facts> facts_in_config(const codec::Value& config);

}  // namespace gpuyard::sizing
