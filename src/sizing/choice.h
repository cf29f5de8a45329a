// What a replica of a model should ask for, given the cards that it could get.
#pragma once

#include <string>
#include <vector>

#include "sizing/memory.h"

namespace gpuyard::sizing {

// The cards of one model and size.
struct CardKind {
  std::string model;
  Runtime runtime;
  Bytes nominal;
  Bytes size;
  int most_in_a_node = 0;  // whole ones
  Bytes largest_slice;     // 0 if it cannot be shared
  // The least that a whole card's share of its node comes to.
  Cpus cpus;
  Bytes ram;
  std::optional<std::string> unfit;  // why it is passed over, as in "lacks FP8"
};

struct Choice {
  Load load;
  int cards = 0;
  std::optional<Bytes> slice;
  Memory memory;
  std::vector<CardKind> kinds;  // on which it fits
};

// The best first: the longest context, and then the least hardware. It keeps what `job` says about
// a slice or a count; `counted` is false if its `gpus` names only models.
std::vector<Choice> choices(const Facts& facts, const Load& load, bool may_shorten,
                            const JobSpec& job, bool counted, const std::vector<CardKind>& kinds);

// `job`, with the fields that ask for the choice and for nothing that it would not fit on.
JobSpec asking_for(const Choice& choice, JobSpec job, const std::vector<CardKind>& kinds);

// The most that one card gives to a job that names its slice, fraction or count.
Bytes largest_part(const JobSpec& job, const std::vector<CardKind>& kinds);

}  // namespace gpuyard::sizing
