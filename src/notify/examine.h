// What one look at a node shows.
#pragma once

#include <map>

#include "census/census.h"
#include "notify/alert_book.h"

namespace gpuyard::notify {

// For a team that has no idle_warn or idle_release, nor any department above it.
inline constexpr Duration idle_by_default = 30min;

void examine(const census::Sighting& node, const Config& config, Time now, Findings& findings);

// Adds the jobs that have left a card idle for that long, with since when. Where a team has a
// policy, the job's attempt says so itself.
void find_idlers(const census::Sighting& node, const Config& config, Time now,
                 std::map<JobId, Time>& idlers);

}  // namespace gpuyard::notify
