// One place where a job might go: a node, and one of its groups of cards.
#pragma once

#include <vector>

#include "sched/demand.h"
#include "sched/host.h"

namespace gpuyard::sched {

struct Candidate {
  const View& view;
  const Demand& demand;
  const Host& host;
  const CardGroup* group;  // none if the job wants no cards, or the node has none
  Cpus cpus;               // what the job would hold here
  Bytes memory;

  const Inventory& inventory() const { return host.node.inventory; }
  const Cluster& cluster() const { return view.config.clusters.at(host.node.cluster); }
  const Device& card() const { return inventory().devices[group->cards.front()]; }
};

Candidate candidate_on(const View& view, const Demand& demand, const Host& host,
                       const CardGroup* group);

template <class Visit>
void for_each_candidate(const View& view, const Demand& demand, const Host& host, Visit visit) {
  if (!host.known()) return;
  if (demand.cards == 0 || host.groups().empty()) {
    visit(candidate_on(view, demand, host, nullptr));
    return;
  }
  for (const CardGroup& group : host.groups()) visit(candidate_on(view, demand, host, &group));
}

}  // namespace gpuyard::sched
