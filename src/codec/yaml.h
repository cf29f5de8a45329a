// YAML, and the JSON that is part of it, as people write it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codec/value.h"

namespace gpuyard::codec {

// One value for each document. Errors carry their line.
Result<std::vector<Value>> parse_yaml(std::string_view utf8);

// A map with one key to a line, which parse_yaml reads back as it was.
std::string to_yaml(const Value& map);

}  // namespace gpuyard::codec
