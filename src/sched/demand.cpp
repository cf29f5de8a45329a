#include "sched/demand.h"

namespace gpuyard::sched {

Demand demand_of(const Submission& submission) {
  const JobSpec& spec = submission.spec;
  Demand demand{.team = submission.team(),
                .unix_account = submission.unix_account,
                .cards = spec.gpus->count,
                .models = spec.gpus->models,
                .card_memory = spec.gpu_memory.value_or(Bytes{}),
                .form = spec.form,
                .runtime = spec.runtime,
                .cpus = spec.cpus,
                .memory = spec.memory};
  for (const std::string& model : demand.models) demand.keys.push_back(model_key(model));
  if (spec.time) demand.longest_run = *spec.time + *spec.grace;
  return demand;
}

}  // namespace gpuyard::sched
