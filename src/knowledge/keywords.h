// Search by keywords, in a base's FTS5 table.
#pragma once

#include <string_view>
#include <vector>

#include "store/database.h"

namespace gpuyard::knowledge {

// The ids of the best passages by BM25, the best first.
Result<std::vector<std::int64_t>> best_by_keywords(store::Database& database,
                                                   std::string_view query, std::int64_t limit);

}  // namespace gpuyard::knowledge
