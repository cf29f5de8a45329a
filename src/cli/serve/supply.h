// The cards that a service's replicas could get, as far as a client can tell. The server has the
// last word.
#pragma once

#include <string>
#include <vector>

#include "cli/session.h"
#include "sizing/choice.h"

namespace gpuyard::cli {

struct CardSupply {
  std::string team;
  std::vector<sizing::CardKind> kinds;
  std::vector<std::string> passed_over;  // each a model of card, and why
  Cpus most_cpus;                        // of one node
};

Result<CardSupply> supply_for(Session& session, const ServiceSpec& service,
                              const sizing::Facts& facts);

}  // namespace gpuyard::cli
