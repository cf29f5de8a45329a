// A database that the pool can do without, and which therefore never waits for the disk.
#pragma once

#include "store/database.h"

namespace gpuyard::store {

// A commit survives a crash of the process, but a power cut may damage the file. Damage is
// Fault::invalid, here and in every statement. Opening changes nothing in the file.
Result<std::unique_ptr<Database>> open_expendable(const std::string& path);

}  // namespace gpuyard::store
