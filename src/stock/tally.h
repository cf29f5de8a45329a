// The inventory's arithmetic: sums over hours, for either the real cards or the simulated ones.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/config.h"
#include "stock/calendar.h"
#include "stock/hour.h"

namespace gpuyard::stock {

inline constexpr int high_percentile = 95;

// How often each number of cards came up, of all the five minutes in which a model was seen.
class Spread {
 public:
  void add(int cards) { ++times_[cards]; }
  // Of `slots` in all, those that were not added had none.
  int at_most(int percent, std::int64_t slots) const;  // in this share of them
  int at_least(int percent, std::int64_t slots) const;
  std::int64_t sum() const;

 private:
  int ranked(std::int64_t rank, std::int64_t slots) const;  // the lowest has rank 1

  std::map<int, std::int64_t> times_;
};

struct Sums : HeldTime {
  std::int64_t seen_ms = 0;

  void add(const Sums& other);
};

struct Person {
  std::string user;  // each is empty if it is unknown
  std::string account;
  std::string team;  // for an account that is no user's, the one that is suggested

  auto operator<=>(const Person&) const = default;
};

struct CardTally {
  int index = 0;
  std::string uuid;
  std::string model;
  std::optional<std::int64_t> total_mib;
  Health health = Health::unknown;
};

struct MachineTally {
  std::string cluster;
  std::optional<reports::NodeState> state;  // none if it has left the pool
  std::map<std::string, int> models;
  std::map<std::uint32_t, CardTally> cards;  // that it has now
  std::map<std::uint32_t, Sums> by_card;     // of any that it had
  Sums sums;
  std::int64_t full_ms = 0;                     // while like cards idled elsewhere
  std::map<std::size_t, std::int64_t> held_ms;  // by place in the tally's people

  Sums sums_of(std::uint32_t card) const;
};

struct ModelTally {
  Scopes scopes;
  int owned = 0;  // now
  int failed = 0;
  std::vector<Money> prices;  // of those that have one
  std::vector<Money> purchases;
  Sums sums;
  std::int64_t watched_ms = 0;
  std::int64_t slots = 0;
  Spread held;
  Spread idle;
  // Each card of a full machine or cluster is paired with at most one idle card elsewhere.
  std::int64_t beside_full_machines_ms = 0;
  std::int64_t beside_full_clusters_ms = 0;
  ByName<Spread> teams;

  int working() const { return owned - failed; }
  int needed(int percent) const { return held.at_most(percent, slots); }
  // Only a card that was seen to be idle can be spare.
  int spare(int percent) const;
};

struct HourOfWeek {
  std::int64_t watched_ms = 0;
  Sums sums;
};

class Tally {
 public:
  // `config` must outlast it.
  Tally(const Config& config, bool simulated);

  // Goes on under `config`, unless that would have given other sums of the hours so far.
  [[nodiscard]] bool adopt(const Config& config);
  // Each passes over what is of the other kind.
  void enrol(const census::Sighting& node);
  void add(const Hour& hour);

  bool simulated;
  std::int64_t watched_ms = 0;  // for how long any card was seen
  Sums sums;
  ByName<MachineTally> machines;
  ByName<ModelTally> models;
  std::deque<std::pair<Person, HeldTime>> people;
  std::array<HourOfWeek, week_s / hour_s> week;

 private:
  struct Crowd;
  using Crowds = std::map<std::string_view, Crowd>;  // by model

  void go_by(const Config& config);
  Person person_for(const Who& who, const std::string& cluster) const;
  std::size_t place_of(const Who& who, const std::string& cluster);
  void add_node(const std::string& name, const NodeHour& node, Crowds& crowds);
  Slots add_card(const CardHour& card, const std::string& cluster, MachineTally& machine,
                 Crowd& crowd);
  void close(std::string_view model, const Crowd& crowd, std::map<MachineTally*, Slots>& full);

  struct Known {
    Who who;
    std::string cluster;
    std::size_t place = 0;
  };

  const Config* config_ = nullptr;
  Calendar calendar_;
  ByName<const User*> by_account_;  // null for an account that several users share
  std::map<Person, std::size_t> places_;
  // A week of a large pool has millions of uses, by few people.
  std::unordered_map<std::string, Known> known_;
  std::string key_;
};

}  // namespace gpuyard::stock
