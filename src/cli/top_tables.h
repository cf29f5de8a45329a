// What `top` says of cards, teams and waiting jobs.
#pragma once

#include "cli/top_feed.h"
#include "cli/top_pane.h"

namespace gpuyard::cli::top {

std::string summary_of(const api::PoolStatus& status);
Pane cards_pane(const std::vector<reports::GpuRecord>& cards, Time now);
Pane teams_pane(const std::vector<reports::TeamRecord>& teams);
Pane queue_pane(const std::vector<reports::JobLine>& queue, Time now);

}  // namespace gpuyard::cli::top
