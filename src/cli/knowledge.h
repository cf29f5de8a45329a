// The commands for knowledge bases.
#pragma once

#include "cli/commands.h"

namespace gpuyard::cli {

Commands knowledge_commands();

// `knowledge add`.
Result<int> add_to_knowledge(const os::Arguments& arguments);

// The first operand, with the team of --team in front if that is given.
std::string base_in(const os::Arguments& arguments);

}  // namespace gpuyard::cli
