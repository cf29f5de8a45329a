// One service at the gateway: its replicas, the requests that wait for them, and the choice.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>

#include "control/services.h"
#include "gateway/backend.h"

namespace gpuyard::gateway {

class Errand;

struct Wish {
  bool untrusted = false;           // such a replica will do
  std::optional<JobId> rather_not;  // it has just failed the request
  std::span<const std::size_t> prefixes;
  std::size_t salt = 0;  // of its team
};

class Station {
 public:
  // What `control` is to be told.
  struct News {
    std::vector<control::ReplicaNews> replicas;
    std::optional<Traffic> traffic;
  };

  Station(Lines& lines, const engine::Engine& engine) : lines_(lines), engine_(engine) {}

  // The requests under way keep their backends, and the last spec.
  void update(std::shared_ptr<const Deployment> next, Instant now);
  void configure(const Config& config);
  bool is_gone() const { return deleted && backends_.empty() && in_flight == 0; }

  // The one that should be done with it soonest, unless another holds its beginning. None if all
  // that it may use are full.
  std::shared_ptr<Backend> choose(const Wish& wish, Instant now);
  bool has_other_than(const Backend& backend, const Wish& wish) const;
  // Why it would be no use to wait.
  std::optional<std::string> hopeless_for(const Wish& wish) const;

  // Several times a second; `whole_second` is set for one of them.
  News tend(Instant now, bool whole_second, const Histogram& waits);
  Figures figures(Instant now) const;

  ServiceSpec spec;
  bool deleted = true;
  std::shared_ptr<const Deployment> deployment;
  std::list<Errand*> waiting;
  int in_flight = 0;
  Statistics statistics;

 private:
  std::optional<JobId> holder_of(const Wish& wish) const;
  void remember(const Wish& wish, const JobId& holder);

  Lines& lines_;
  const engine::Engine& engine_;
  std::map<AttemptId, std::shared_ptr<Backend>> backends_;
  std::map<JobId, std::pair<bool, bool>> told_;  // since the deployment last changed
  // By prefix. When the newer is full it becomes the older.
  std::unordered_map<std::size_t, JobId> holders_;
  std::unordered_map<std::size_t, JobId> older_holders_;
};

}  // namespace gpuyard::gateway
