// The templates that start llama.cpp, vLLM and SGLang.
#pragma once

#include "model/service.h"

namespace gpuyard {

// The node sets these for a replica. Its engine should refuse requests that lack the key.
inline constexpr const char* port_variable = "PORT";
inline constexpr const char* key_variable = "GPUYARD_REPLICA_KEY";

// Of a recipe that names an engine.
Status check_template(const Recipe& recipe);

// The recipe's job, with the command and variables of its engine if it names one.
JobSpec job_of(const Recipe& recipe, const std::string& service);

// For the brands that its engine runs on. Empty if it names no engine, or an Environment instead.
Variants variants_of(const Recipe& recipe);

// Its own, or its engine's. Without one, a replica is ready when it listens.
std::optional<std::string> health_path_of(const Recipe& recipe);

}  // namespace gpuyard
