#include "control/adoption.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard::control {
namespace {

// A team's keys may not overlap, so one that it already has for the card is kept.
std::string key_for(const Device& card, const std::vector<const CardsByKey*>& in_use) {
  const Scopes scopes = scopes_of(card);
  for (const CardsByKey* amounts : in_use) {
    for (const auto& [key, _] : *amounts) {
      if (std::ranges::count(scopes, model_key(key)) > 0) return key;
    }
  }
  return card.model;
}

void raise_quota(const State& state, Team& team, Time now) {
  std::vector<const CardsByKey*> in_use = {&team.quota};
  for (const auto& [_, extra] : state.config->allotments) {
    const bool over = extra.status == Approval::denied || (extra.until && extra.until->at <= now);
    if (extra.team == team.name && !over) in_use.push_back(&extra.quota);
  }
  for (const auto& [_, booking] : state.config->bookings) {
    if (booking.team == team.name && booking.until.at > now) in_use.push_back(&booking.gpus);
  }
  CardsByKey at_home;
  for (const std::string& name : std::set(team.home.begin(), team.home.end())) {
    const auto id = state.node_ids().find(name);
    if (id == state.node_ids().end()) continue;
    const Inventory& inventory = state.hosts().at(id->second).node.inventory;
    for (const Device& card : inventory.devices) {
      const bool given_out = card.partitions.empty() ? sched::usable(card) : sched::serves(card);
      // All use of an observed machine is from outside, and ends when its team moves in.
      if (inventory.observing ? card.service != Service::failed : given_out)
        at_home[key_for(card, in_use)] += whole_cards(1);
    }
  }
  for (const auto& [key, cards] : at_home) team.quota[key] = std::max(team.quota[key], cards);
}

Status may_adopt(const Config& config, const Team& team, const sched::Host& host) {
  const Node& node = host.node;
  if (!host.known() && !node.inventory.observing) {
    return fail(Fault::conflict, "{} has not yet said what it has; start its agent", node.name);
  }
  if (may_use(team, config.clusters.at(node.cluster))) return {};
  return fail(Fault::conflict, "{} is in cluster {}; add that to the clusters of team {} first",
              node.name, node.cluster, team.name);
}

}  // namespace

Result<std::vector<Setting>> adopting(const State& state, const ByName<std::set<NodeId>>& nodes,
                                      Time now) {
  const Config& config = *state.config;
  ByName<std::set<std::string>> owners;  // by node
  for (const auto& [name, team] : config.teams) {
    for (const std::string& node : team.home) owners[node].insert(name);
  }
  std::vector<Setting> teams;
  for (const auto& [name, ids] : nodes) {
    for (const auto& [other, _] : config.teams) {
      if (config.teams.contains(name) || folded(other) != folded(name)) continue;
      return invalid("no team {}; did you mean {}?", quoted(name), quoted(other));
    }
    Team team = config.teams.contains(name) ? config.teams.at(name) : Team{.name = name};
    for (const NodeId id : ids) {
      const sched::Host& host = state.hosts().at(id);
      TRY(may_adopt(config, team, host));
      std::set<std::string>& claimed_by = owners[host.node.name];
      if (claimed_by.insert(name).second) team.home.push_back(host.node.name);
      for (const std::string& other : claimed_by) {
        if (other == name) continue;
        return fail(Fault::conflict, "{} cannot be the home of both {} and {}; choose one",
                    host.node.name, other, name);
      }
    }
    if (!config.teams.contains(name) || team != config.teams.at(name)) std::ranges::sort(team.home);
    raise_quota(state, team, now);
    teams.emplace_back(std::move(team));
  }
  return teams;
}

}  // namespace gpuyard::control
