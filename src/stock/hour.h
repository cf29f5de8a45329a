// What was seen of every card during one hour of UTC. What was not seen is not there.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "census/census.h"

namespace gpuyard::stock {

// A bit for each five minutes of the hour, set if something was so at any look during them.
using Slots = std::uint16_t;
inline constexpr int slots_an_hour = 12;

// A job's user and team; or, without a team, the Unix account of processes outside the pool. That
// is empty if it is unknown.
struct Who {
  std::string name;
  std::string team;

  auto operator<=>(const Who&) const = default;
};

// Those who share a card share its time equally.
struct HeldTime {
  std::int64_t held_ms = 0;
  std::int64_t read_ms = 0;  // of that, with a reading of the load
  std::int64_t busy_ms = 0;  // that time, weighed by the load

  HeldTime& operator+=(const HeldTime& other);
  bool operator==(const HeldTime&) const = default;
};

struct Use {
  Who who;
  Slots slots = 0;
  HeldTime time;

  bool operator==(const Use&) const = default;
};

struct CardHour {
  std::uint32_t key = 0;  // tells it from the node's other cards
  std::string model;
  Slots seen = 0;
  std::int64_t seen_ms = 0;
  std::vector<Use> uses;

  bool operator==(const CardHour&) const = default;
};

struct NodeHour {
  std::string cluster;
  bool simulated = false;
  std::vector<CardHour> cards;

  bool operator==(const NodeHour&) const = default;
};

struct Hour {
  std::int64_t start = 0;                 // Unix seconds
  std::map<std::string, NodeHour> nodes;  // by name

  // Takes the node to have been as it is `now` for the `span` before.
  void note(const census::Sighting& node, Time now, Duration span);
  bool operator==(const Hour&) const = default;
};

std::uint32_t key_of(const Device& card);

}  // namespace gpuyard::stock
