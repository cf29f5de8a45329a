#include "stock/tally.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace gpuyard::stock {
namespace {

using BySlot = std::array<int, slots_an_hour>;

bool has(Slots slots, int slot) {
  return (slots >> slot & 1) != 0;
}

void count(BySlot& counts, Slots slots) {
  for (int slot = 0; slot < slots_an_hour; ++slot) counts[slot] += int{has(slots, slot)};
}

// Some cards of one model during one hour.
struct Headcount {
  BySlot held = {};
  BySlot idle = {};

  void add(Slots seen, Slots in_use) {
    count(held, in_use);
    count(idle, seen & ~in_use);
  }
  int held_if_full(int slot) const { return idle[slot] == 0 ? held[slot] : 0; }
};

std::int64_t share_of(std::int64_t slots, int percent) {
  return (slots * percent + 99) / 100;
}

// Most users are in `default` only because they are nowhere else.
std::string team_of(const User& user) {
  const auto own = std::ranges::find_if(
      user.teams, [](const std::string& team) { return team != default_name; });
  if (own != user.teams.end()) return *own;
  return user.teams.empty() ? "" : default_name;
}

}  // namespace

// One model's hour.
struct Tally::Crowd {
  Slots seen = 0;
  std::int64_t watched_ms = 0;
  Sums sums;
  Headcount all;
  std::vector<std::pair<MachineTally*, Headcount>> machines;
  std::map<std::string_view, Headcount> clusters;
  std::unordered_map<std::string_view, BySlot> teams;
};

int Spread::ranked(std::int64_t rank, std::int64_t slots) const {
  std::int64_t above = slots - rank;
  for (const auto& [cards, times] : std::views::reverse(times_)) {
    if ((above -= times) < 0) return cards;
  }
  return 0;
}

int Spread::at_most(int percent, std::int64_t slots) const {
  return ranked(share_of(slots, percent), slots);
}

int Spread::at_least(int percent, std::int64_t slots) const {
  return ranked(slots - share_of(slots, percent) + 1, slots);
}

std::int64_t Spread::sum() const {
  std::int64_t sum = 0;
  for (const auto& [cards, times] : times_) sum += cards * times;
  return sum;
}

void Sums::add(const Sums& other) {
  *this += other;
  seen_ms += other.seen_ms;
}

int ModelTally::spare(int percent) const {
  return std::max(std::min(idle.at_least(percent, slots), working() - needed(percent)), 0);
}

Sums MachineTally::sums_of(std::uint32_t card) const {
  const auto found = by_card.find(card);
  return found == by_card.end() ? Sums() : found->second;
}

Tally::Tally(const Config& config, bool simulated)
    : simulated(simulated), calendar_{config.pool.timezone} {
  go_by(config);
}

bool Tally::adopt(const Config& config) {
  go_by(config);
  return config.pool.timezone == calendar_.zone &&
         std::ranges::all_of(known_, [&](const auto& entry) {
           const auto& [who, cluster, place] = entry.second;
           return person_for(who, cluster) == people[place].first;
         });
}

void Tally::go_by(const Config& config) {
  config_ = &config;
  by_account_.clear();
  for (const auto& [_, user] : config.users) {
    if (!user.unix_account) continue;
    const auto [known, fresh] = by_account_.try_emplace(*user.unix_account, &user);
    if (!fresh) known->second = nullptr;
  }
}

void Tally::enrol(const census::Sighting& node) {
  if (node.simulated != simulated) return;
  MachineTally& machine = machines[node.name];
  machine.cluster = node.cluster;
  machine.state = node.state;
  machine.models.clear();
  const auto cluster = config_->clusters.find(node.cluster);
  for (const reports::GpuRecord& record : node.cards) {
    const Device& card = record.device;
    machine.cards[key_of(card)] = {card.index, card.uuid, card.model, card.total_mib, card.health};
    ++machine.models[card.model];
    ModelTally& model = models[card.model];
    if (model.owned++ == 0) model.scopes = scopes_of(card);
    model.failed += int{card.service == Service::failed};
    if (cluster == config_->clusters.end()) continue;
    const auto& costs = cluster->second.costs;
    if (const auto price = price_from(cluster->second.prices, costs, card))
      model.prices.push_back(price->hourly);
    // The prices of purchase are a list like the other, and are looked up in the same way.
    if (const auto bought = costs ? price_from(costs->purchase, {}, card) : std::nullopt)
      model.purchases.push_back(bought->hourly);
  }
}

Person Tally::person_for(const Who& who, const std::string& cluster) const {
  if (!who.team.empty()) {
    const auto user = config_->users.find(who.name);
    return {who.name, user == config_->users.end() ? "" : user->second.unix_account.value_or(""),
            who.team};
  }
  const auto user = by_account_.find(who.name);
  if (user != by_account_.end() && user->second != nullptr)
    return {user->second->name, who.name, team_of(*user->second)};
  return {"", who.name, cluster == default_name ? who.name : cluster};
}

std::size_t Tally::place_of(const Who& who, const std::string& cluster) {
  key_.assign(who.name).append(1, '\0').append(who.team).append(1, '\0').append(cluster);
  if (const auto known = known_.find(key_); known != known_.end()) return known->second.place;
  const auto [placed, fresh] = places_.try_emplace(person_for(who, cluster), people.size());
  if (fresh) people.emplace_back(placed->first, HeldTime());
  known_.emplace(key_, Known{who, cluster, placed->second});
  return placed->second;
}

// Gives the slots in which it was held.
Slots Tally::add_card(const CardHour& card, const std::string& cluster, MachineTally& machine,
                      Crowd& crowd) {
  Sums own;
  own.seen_ms = card.seen_ms;
  Slots held = 0;
  std::vector<std::pair<const BySlot*, Slots>>
      counted;  // for each team, so that a card counts once
  counted.reserve(card.uses.size());
  for (const Use& use : card.uses) {
    const std::size_t place = place_of(use.who, cluster);
    auto& [person, time] = people[place];
    time += use.time;
    own += use.time;
    machine.held_ms[place] += use.time.held_ms;
    held |= use.slots;
    if (person.team.empty()) continue;
    BySlot& of_team = crowd.teams[person.team];
    Slots before = 0;
    for (const auto& [team, slots] : counted) before |= team == &of_team ? slots : 0;
    count(of_team, use.slots & ~before);
    counted.emplace_back(&of_team, use.slots);
  }
  machine.sums.add(own);
  machine.by_card[card.key].add(own);
  crowd.sums.add(own);
  crowd.seen |= card.seen;
  crowd.watched_ms = std::max(crowd.watched_ms, card.seen_ms);
  return held;
}

void Tally::add_node(const std::string& name, const NodeHour& node, Crowds& crowds) {
  MachineTally& machine = machines[name];
  if (!machine.state) {
    machine.cluster = node.cluster;
    machine.models.clear();
    for (const CardHour& card : node.cards) ++machine.models[card.model];
  }
  for (const CardHour& card : node.cards) {
    Crowd& crowd = crowds[card.model];
    const Slots held = add_card(card, node.cluster, machine, crowd);
    if (crowd.machines.empty() || crowd.machines.back().first != &machine)
      crowd.machines.emplace_back(&machine, Headcount{});
    for (Headcount* of : {&crowd.all, &crowd.machines.back().second, &crowd.clusters[node.cluster]})
      of->add(card.seen, held);
  }
}

void Tally::close(std::string_view model, const Crowd& crowd,
                  std::map<MachineTally*, Slots>& full) {
  ModelTally& tally = models[std::string(model)];
  tally.sums.add(crowd.sums);
  tally.watched_ms += crowd.watched_ms;
  for (int slot = 0; slot < slots_an_hour; ++slot) {
    if (!has(crowd.seen, slot)) continue;
    const int idle = crowd.all.idle[slot];
    ++tally.slots;
    tally.held.add(crowd.all.held[slot]);
    tally.idle.add(idle);
    int in_full_machines = 0;
    for (const auto& [machine, cards] : crowd.machines) {
      in_full_machines += cards.held_if_full(slot);
      if (idle > 0 && cards.held_if_full(slot) > 0) full[machine] |= 1 << slot;
    }
    int in_full_clusters = 0;
    for (const auto& [_, cards] : crowd.clusters) in_full_clusters += cards.held_if_full(slot);
    // Less than five minutes, where the watch began or ended in this hour.
    const std::int64_t slot_ms = crowd.watched_ms / std::popcount(crowd.seen);
    tally.beside_full_machines_ms += std::min(in_full_machines, idle) * slot_ms;
    tally.beside_full_clusters_ms += std::min(in_full_clusters, idle) * slot_ms;
  }
  for (const auto& [team, held] : crowd.teams) {
    Spread& spread = tally.teams[std::string(team)];
    for (const int cards : held) {
      if (cards > 0) spread.add(cards);
    }
  }
}

void Tally::add(const Hour& hour) {
  Crowds crowds;
  for (const auto& [name, node] : hour.nodes) {
    if (node.simulated == simulated) add_node(name, node, crowds);
  }
  HourOfWeek& of_week = week.at(calendar_.hour_of_week(hour.start));
  std::map<MachineTally*, Slots> full;
  std::int64_t longest_ms = 0;
  Slots seen = 0;
  for (const auto& [model, crowd] : crowds) {
    close(model, crowd, full);
    sums.add(crowd.sums);
    of_week.sums.add(crowd.sums);
    longest_ms = std::max(longest_ms, crowd.watched_ms);
    seen |= crowd.seen;
  }
  watched_ms += longest_ms;
  of_week.watched_ms += longest_ms;
  for (const auto& [machine, slots] : full)
    machine->full_ms += longest_ms * std::popcount(slots) / std::popcount(seen);
}

}  // namespace gpuyard::stock
