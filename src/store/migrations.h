// The schema, as numbered steps. A step that has been released never changes.
#pragma once

#include <span>

#include "store/database.h"

namespace gpuyard::store {

std::span<const char* const> migrations();

// Takes the steps that the database lacks, all or none. Refuses one from a later release.
Status migrate(Database& database, std::span<const char* const> steps = migrations());

}  // namespace gpuyard::store
