// Quotas that would have covered what each team held, cut down to the cards that there are.
#pragma once

#include <string>
#include <vector>

#include "stock/tally.h"

namespace gpuyard::stock {

struct Share {
  double mean = 0;  // these three are of the cards that the team held at once
  int high = 0;
  int peak = 0;
  int quota = 0;
};

struct Quotas {
  ByName<ByName<Share>> teams;   // and then by model
  ByName<std::string> left_out;  // teams whose settings would refuse theirs, with the reason
  std::string yaml;              // a Team for each, with all else that it has now
};

Quotas suggest_quotas(const Tally& tally, const Config& config, Time now);

}  // namespace gpuyard::stock
