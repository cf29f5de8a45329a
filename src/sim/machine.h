// A simulated node. It answers orders as an agent does, and runs each attempt by its job's script.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "control/reconcile.h"

namespace gpuyard::sim {

// What a job has to do. All machines share it, as they would a checkpoint folder.
struct Work {
  JobScript script;
  bool checkpoint = false;
  Duration done{};
};
using Workload = std::map<JobId, Work>;

class Machine {
 public:
  Machine(Inventory inventory, Workload& workload)
      : inventory_(std::move(inventory)), workload_(&workload) {}

  // Both return what the machine reports.
  std::vector<AttemptReport> obey(const control::Order& order, Time now);
  std::vector<AttemptReport> run_until(Time now);

  // A power cut: whatever runs is gone.
  void crash(Time now);

  std::optional<Time> next_end() const;
  control::Account account() const;
  // The cards of the attempts that are running; one that two of them use is listed twice.
  std::vector<std::string> cards_in_use() const;

 private:
  struct Run {
    AttemptReport report;
    std::vector<std::string> cards;
    Time working_from;
    std::optional<AttemptEnd> due;  // nothing if it would run for ever
    std::optional<Time> signalled;
  };

  void start(const Launch& launch, Time now);
  void stop(Run& run, Ending how, Duration grace, Time at);
  void end(Run& run, const AttemptEnd& end);

  Inventory inventory_;
  Workload* workload_;
  std::map<AttemptId, Run> runs_;
  // An agent needs no such list, since a connection keeps its order. Tests here do not.
  std::map<AttemptId, AttemptReport> forgotten_;
};

}  // namespace gpuyard::sim
