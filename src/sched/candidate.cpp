#include "sched/candidate.h"

#include <algorithm>

namespace gpuyard::sched {
namespace {

bool has_memory(const Demand& demand, const Device& card, std::int64_t free_mib) {
  return demand.sliced() ? card.total_mib && free_mib >= demand.mib_of(card)
                         : free_mib >= size_mib(card);
}

}  // namespace

Candidate candidate_on(const Ask& ask, const Make& make, const Host& host) {
  const Demand& demand = ask.demand;
  const Inventory& inventory = host.node.inventory;
  const bool cardless = demand.cards == 0 || host.groups().empty();
  Candidate c{ask,
              ask.view,
              demand,
              make,
              host,
              inventory.devices,
              cardless ? nullptr : &host.groups()[make.group],
              std::min(whole_cpus(1), inventory.cpus),
              std::min(gib(2), inventory.memory)};
  if (!cardless) {
    const std::int64_t all = whole_cards(std::ssize(inventory.devices)).count;
    const std::int64_t own = std::min(c.amount().count, all);
    const Cpus share{inventory.cpus.count * own / all};
    c.cpus = share < whole_cpus(1) ? std::max(share, Cpus{1}) : whole_cpus(share.count / 1000);
    c.memory = mib(std::max<std::int64_t>(in_mib(inventory.memory) * own / all, 1));
  }
  c.cpus = demand.cpus.value_or(c.cpus);
  c.memory = demand.memory.value_or(c.memory);
  return c;
}

Way Candidate::way() const {
  if (partitioned()) return Way::partition;
  if (group == nullptr || !demand.sliced()) return Way::whole;
  return inventory().enforced.slices && can_be_limited(card().vendor) ? Way::limited
                                                                      : Way::unenforced;
}

const Packaging* Candidate::packaging() const {
  if (!demand.outfit) return nullptr;
  for (const Packaging& one : demand.outfit->packagings) {
    if (group == nullptr || !one.runtime || one.runtime == runtime_of(card().vendor)) return &one;
  }
  return nullptr;
}

bool Candidate::has_image() const {
  const Packaging* own = packaging();
  return own != nullptr && own->image &&
         std::ranges::binary_search(inventory().images, *own->image);
}

Cards Candidate::amount() const {
  if (group == nullptr || !demand.sliced()) return whole_cards(demand.cards);
  return part_of_card(group->partition ? group->partition->memory_mib : demand.mib_of(card()),
                      size_mib(card()));
}

Candidate Candidate::on(const Host& other) const {
  return {ask, view, demand, make, other, like_cards, group, cpus, memory};
}

bool Candidate::has_room_on(std::size_t card, const Room& room) const {
  if (group->partition) return has_open(inventory(), room, card, *group->partition);
  return has_memory(demand, like_cards[card], room.mib[card]);
}

bool Candidate::is_in_use(std::size_t card, const Room& room) const {
  return group->partition ? room.is_cut(card) : room.mib[card] < size_mib(like_cards[card]);
}

int Candidate::cards_with_room(const Room& room) const {
  if (group == nullptr) return 0;
  int count = 0;
  if (group->partition) {
    for (const std::size_t card : group->cards) count += int{has_room_on(card, room)};
  } else {
    for (const std::size_t card : group->cards) {
      count += int{has_memory(demand, like_cards[card], room.mib[card])};
    }
  }
  return count;
}

int Candidate::cards_fed(const Room& room) const {
  if (group == nullptr || group->fitness.power == Watts{}) return max_cards;
  const Watts left = *inventory().power_budget - room.drawn(inventory());
  return static_cast<int>(std::max<std::int64_t>(left.count, 0) / group->fitness.power.count);
}

// A slice of a card that is in use already needs no more. But while the budget is overdrawn, that
// card may be being emptied so that another can be fed.
bool Candidate::has_power(const Room& room) const {
  if (cards_fed(room) >= demand.cards) return true;
  return demand.sliced() && room.drawn(inventory()) <= *inventory().power_budget &&
         std::ranges::any_of(group->cards, [&](std::size_t card) {
           return has_room_on(card, room) && is_in_use(card, room);
         });
}

bool Candidate::fits(const Room& room) const {
  return room.cpus >= cpus && room.memory >= memory && cards_with_room(room) >= demand.cards &&
         has_power(room);
}

bool Candidate::overreaches() const {
  return std::max(worth(inventory(), cpus), worth(inventory(), memory)) > amount();
}

Member Candidate::member_with(const CardSet& cards, const Room& room) const {
  Member member{.node_id = host.node.id, .node = host.node.name, .cpus = cpus, .memory = memory};
  member.devices.reserve(cards.size());
  const Cluster& own = cluster();
  const auto price = cards.empty()
                         ? std::nullopt
                         : price_from(own.prices, own.costs, inventory().devices[cards.front()]);
  for (const std::size_t place : cards) {
    const Device& device = inventory().devices[place];
    member.devices.push_back({.uuid = device.uuid,
                              .index = device.index,
                              .model = device.model,
                              .memory_mib = device.total_mib ? demand.mib_of(device) : 0,
                              .total_mib = device.total_mib.value_or(0),
                              .simulated = device.simulated,
                              .price = price ? price->hourly : Money{}});
    Holding& held = member.devices.back();
    if (price && own.costs)
      std::tie(held.steady_price, held.electricity, held.power) =
          std::tie(price->steady, price->electricity, price->power);
    held.limited = !held.whole() && way() == Way::limited;
    if (!group->partition) continue;
    held.partition = std::optional(best_open(inventory(), room, place, *group->partition));
    held.memory_mib = held.partition->memory_mib;
  }
  return member;
}

Charge Candidate::charge() const {
  Cards footprint = amount();
  if (!demand.party.borrow) {
    footprint = std::max({footprint, worth(inventory(), cpus), worth(inventory(), memory)});
  }
  return {.party = demand.party,
          .scopes = host.groups().empty() ? Scopes() : host.groups()[make.group].scopes,
          .cards = {amount().count * demand.members},
          .footprint = {footprint.count * demand.members}};
}

Verdict Candidate::verdict(Usage change) const {
  add_earmarks(ask, change);
  return judge(view, charge(), demand.ends_by(view.now), change);
}

void add_earmarks(const Ask& ask, Usage& change) {
  const Party& party = ask.demand.party;
  const auto earmarks = ask.view.yard.earmarks.find(party.team);
  if (earmarks == ask.view.yard.earmarks.end() || ask.claimed) return;
  for (const auto& [job, charge, against_user_only] : earmarks->second) {
    const bool ahead =
        std::tie(party.priority, job) < std::tie(charge.party.priority, ask.seniority.job);
    if (!ahead || (against_user_only && charge.party.user != party.user)) continue;
    // A job that may be evicted is never refused quota that is idle, since that would expose it.
    Charge kept = charge;
    if (party.borrow) kept.in_quota = {};
    change.add(ask.view.rules, kept);
  }
}

Nodes home_nodes(const Ask& ask, const Nodes* among) {
  const Yard& yard = ask.view.yard;
  Nodes nodes;
  for (const std::string& name : ask.view.rules.team(ask.demand.party.team).home) {
    const auto found = yard.node_ids.find(name);
    if (found != yard.node_ids.end() && (among == nullptr || among->contains(found->second))) {
      nodes.insert(found->second);
    }
  }
  return nodes;
}

bool is_home(const Candidate& c) {
  return std::ranges::binary_search(c.view.rules.team(c.demand.party.team).home, c.host.node.name);
}

}  // namespace gpuyard::sched
