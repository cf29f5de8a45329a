// The whole pool in brief. It is the same for every user, so one copy serves all who watch it.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "reports/capacity.h"
#include "reports/job_records.h"
#include "reports/node_records.h"

namespace gpuyard::api {

struct MapHolder {
  JobId job;
  std::string team;
  std::optional<double> share;  // none for the whole card
};

struct MapCard {
  int index = 0;
  std::string model;
  Health health = Health::unknown;
  Service service = Service::open;
  std::optional<double> load_percent;
  std::optional<double> temperature_c;
  std::vector<MapHolder> holders;
};

struct MapNode {
  std::string name;
  std::string cluster;
  reports::NodeState state = reports::NodeState::offline;
  bool simulated = false;
  std::vector<MapCard> cards;
};

struct Overview {
  std::vector<MapNode> nodes;
  reports::Capacity capacity;
  reports::StateCounts jobs;
};

// Safe to use from any thread but the engine's.
class CardMap {
 public:
  struct Drawn {
    std::string json;
    std::string gzipped;
  };

  explicit CardMap(engine::Engine& engine) : engine_(engine) {}

  Result<std::shared_ptr<const Drawn>> latest();

 private:
  engine::Engine& engine_;
  std::mutex mutex_;
  std::shared_ptr<const Drawn> drawn_;
  Duration stale_at_{};  // as os::uptime counts
};

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<api::MapHolder>);
const Type& describe(Tag<api::MapCard>);
const Type& describe(Tag<api::MapNode>);
const Type& describe(Tag<api::Overview>);

}  // namespace gpuyard::codec
