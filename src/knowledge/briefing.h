// What a model is told when a chat request names knowledge bases.
#pragma once

#include "knowledge/library.h"

namespace gpuyard::knowledge {

struct Briefing {
  std::string instructions;  // with the passages
  std::string citations;     // a JSON array of Citation
};

// Reads only the bases of `teams`. Where several have one of a name, the first one's is meant.
Result<Briefing> brief(Library& library, const Config& config, const Payer& payer,
                       const std::vector<std::string>& teams, const std::vector<std::string>& bases,
                       std::string_view question);

}  // namespace gpuyard::knowledge
