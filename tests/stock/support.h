// Made-up sightings.
#pragma once

#include "codec/machines.h"
#include "stock/calendar.h"
#include "stock/hour.h"
#include "support/checks.h"

namespace gpuyard::stock {

inline constexpr std::int64_t a_monday = 1'772'409'600;  // 2026-03-02 00:00 UTC

// All its cards are idle.
inline census::Sighting machine(const std::string& name, const std::string& model, int cards,
                                const std::string& cluster = default_name) {
  census::Sighting node{.name = name,
                        .cluster = cluster,
                        .state = reports::NodeState::observing,
                        .last_heard = Time::max()};
  for (int i = 0; i < cards; ++i) {
    Device& card = node.cards.emplace_back().device;
    card.uuid = text("{}-{}", name, i);
    card.index = i;
    card.model = model;
    card.total_mib = 16000;
    card.readings.processes.emplace();
  }
  return node;
}

inline void occupy(census::Sighting& node, int card, const std::string& account,
                   std::optional<double> load = 100) {
  Readings& readings = node.cards.at(card).device.readings;
  readings.processes->push_back({.used_mib = 4000, .user = account, .outside = true});
  readings.utilization_percent = load;
}

inline Hour hour_of(const std::vector<census::Sighting>& nodes, std::int64_t start = a_monday) {
  Hour hour{start};
  for (int slot = 0; slot < slots_an_hour; ++slot) {
    for (const auto& node : nodes) hour.note(node, from_unix_seconds(start) + slot * 5min, 5min);
  }
  return hour;
}

}  // namespace gpuyard::stock
