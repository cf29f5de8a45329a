#include "sched/score/score.h"

#include <array>

namespace gpuyard::sched {
namespace {

struct Term {
  const char* name;
  double weight;
  double (*value)(const Candidate&);
};

constexpr std::array terms = {
    Term{"fit", 1.0, term::fit},
    Term{"fragmentation", -0.5, term::fragmentation},
};

}  // namespace

double score(const Candidate& candidate) {
  double sum = 0;
  for (const Term& term : terms) sum += term.weight * term.value(candidate);
  return sum;
}

std::map<std::string, double> score_terms(const Candidate& candidate) {
  std::map<std::string, double> values;
  for (const Term& term : terms) values[term.name] = term.value(candidate);
  return values;
}

}  // namespace gpuyard::sched
