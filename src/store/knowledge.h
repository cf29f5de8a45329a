// The ids under which knowledge bases are stored. An id comes and goes in the commit of its
// setting, and is random, so that no later namesake inherits anything.
#pragma once

#include <map>

#include "store/database.h"

namespace gpuyard::store {

// `key` is the base's team_key.
Status save_knowledge_id(Database& database, const std::string& key, bool erased);
Result<std::optional<std::string>> knowledge_id(Database& database, const std::string& key);
Result<std::map<std::string, std::string>> knowledge_keys(Database& database);  // by id

}  // namespace gpuyard::store
