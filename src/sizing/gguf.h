// The facts of a model in GGUF, llama.cpp's format.
#pragma once

#include <string>
#include <vector>

#include "sizing/repository.h"

namespace gpuyard::sizing {

// All the parts of "NAME-00002-of-00003.gguf"; of any other, itself.
std::vector<std::string> parts_of(const std::string& file);

Result<Facts> gguf_facts(Repository& repository, const std::string& first_part);

}  // namespace gpuyard::sizing
