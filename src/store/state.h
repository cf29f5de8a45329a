// The state machine's changes into the database, and its state out again.
#pragma once

#include "control/changes.h"
#include "store/database.h"

namespace gpuyard::store {

// Within the caller's transaction.
Status save(Database& database, const control::Changes& changes, Time now);

Result<control::Stored> load(Database& database);

// When a node with this key was last removed, if ever.
Result<std::optional<Time>> removal_of(Database& database, const std::string& key_fingerprint);

}  // namespace gpuyard::store
