// The pool as Prometheus sees it. No label names a job or a user, so the series grow only with the
// cards, the nodes, the teams and the services.
#pragma once

#include "monitor/exposition.h"
#include "monitor/monitor.h"

namespace gpuyard::monitor {

struct Scrape {
  engine::Engine& engine;
  gateway::Gateway& gateway;
  Monitor& monitor;
  const std::string& folder;
  const User& reader;
  std::function<bool(const ServiceSpec&)> is_known;  // to the reader
};

// As things are at this moment. It waits for the engine, in several short turns.
Result<Exposition> metrics_of(const Scrape& scrape);

}  // namespace gpuyard::monitor
