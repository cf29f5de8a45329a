// Card models and simulated machines, read from documents.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/catalog.h"
#include "model/node.h"

namespace gpuyard::codec {

// The models of data/gpus.yaml, which is built into the program.
const Catalog& builtin_catalog();

// The simulated machine called `name` among a file's Node documents, or the file's only machine.
Result<Inventory> read_simulated_node(const std::string& file, std::string_view bytes,
                                      const std::optional<std::string>& name);

}  // namespace gpuyard::codec
