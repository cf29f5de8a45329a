// What a job needs of a node. Jobs with equal demands fit or fail to fit together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.h"

namespace gpuyard::sched {

struct Demand {
  std::string team;
  std::optional<std::string> unix_account;
  int cards = 0;
  std::vector<std::string> models;  // as they are spelled
  std::vector<std::string> keys;    // the same, as they are compared
  Bytes card_memory;
  std::optional<Form> form;
  std::optional<Runtime> runtime;
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;
  std::optional<Duration> longest_run;  // its time limit and its grace

  auto operator<=>(const Demand&) const = default;

  bool needs_default_runtime() const { return cards > 0 && models.empty() && !runtime; }
};

Demand demand_of(const Submission& submission);

}  // namespace gpuyard::sched
