// How good a place is, among those that fit. A new term is a file here, and a row in score.cpp.
#pragma once

#include <map>
#include <string>

#include "sched/candidate.h"

namespace gpuyard::sched {

// Higher is better.
double score(const Candidate& candidate);
std::map<std::string, double> score_terms(const Candidate& candidate);

// Each lies in 0..1.
namespace term {

double fit(const Candidate& candidate);
double fragmentation(const Candidate& candidate);

}  // namespace term
}  // namespace gpuyard::sched
