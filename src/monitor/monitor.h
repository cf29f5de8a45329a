// Puts what each round sees into the history, and counts the jobs that finish.
#pragma once

#include <memory>
#include <mutex>

#include "census/rounds.h"

namespace gpuyard::gateway {
class Gateway;
}

namespace gpuyard::monitor {

class History;

inline constexpr std::size_t most_cards_of_a_job = 64;

// A namesake in another team does not inherit a service's history.
std::string subject_of(const ServiceSpec& service);

using JobCounts = ByName<std::map<JobState, std::int64_t>>;  // by team

class Monitor final : public census::Watcher, public engine::Observer {
 public:
  Monitor(engine::Engine& engine, gateway::Gateway& gateway, const std::string& folder);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() override;  // writes what is still in memory

  void begin_round(Time now) override;
  void see(const census::Sighting& node) override;
  void end_round() override;
  void committed(const control::Changes& changes) override;

  // These are for any thread.
  History& history() { return *history_; }
  JobCounts finished_jobs();  // since `started`
  Time started() const { return started_; }

 private:
  struct Round;

  Status add_pool_and_teams();
  void add_services();

  engine::Engine& engine_;
  gateway::Gateway& gateway_;
  const Time started_;
  const std::unique_ptr<History> history_;
  const std::unique_ptr<Round> round_;
  std::mutex mutex_;
  JobCounts finished_;
};

}  // namespace gpuyard::monitor
