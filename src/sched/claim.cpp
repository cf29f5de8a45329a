#include "sched/claim.h"

#include <algorithm>

#include "sched/filter/filter.h"
#include "sched/score/score.h"

namespace gpuyard::sched {
namespace {

Room room_without_claims(const Host& host) {
  Room room = host.room();
  for (const auto& [tenant, member] : host.seats()) {
    if (tenant->stage == Stage::claiming) room.give(host.node.inventory, *member);
  }
  return room;
}

const Boxed<Partition>& partition_of(const Member& member) {
  static const Boxed<Partition> none;
  return member.devices.empty() ? none : member.devices.front().partition;
}

// Those of the candidate's cards that are held for the member, and have room for it.
CardSet cleared_cards(const Candidate& c, const Member& member, const Room& room) {
  CardSet cards;
  if (c.group == nullptr) return cards;
  const Boxed<Partition>& partition = partition_of(member);
  if (c.group->partition != (partition ? std::optional(kind_of(*partition)) : std::nullopt)) {
    return cards;
  }
  for (const std::size_t card : c.group->cards) {
    const std::string& uuid = c.inventory().devices[card].uuid;
    const bool held = std::ranges::count(member.devices, uuid, &Holding::uuid) > 0;
    if (!held || (partition && !is_open(c.inventory(), room, card, partition->slots))) continue;
    if (c.has_room_on(card, room) && (c.cards_fed(room) > 0 || c.is_in_use(card, room))) {
      cards.push_back(card);
    }
  }
  return cards;
}

}  // namespace

std::optional<Placement> cleared_room(const Ask& ask, const Tenant& claimant,
                                      const Usage& without_claims) {
  Placement placement;
  for (const Member& member : claimant.members) {
    const Host& host = ask.view.yard.hosts.at(member.node_id);
    const Room room = room_without_claims(host);
    for_each_candidate(ask, host, [&](const Candidate& c) {
      const CardSet cards = cleared_cards(c, member, room);
      if (std::ssize(cards) < ask.demand.cards || !c.fits(room)) return;
      if (!could_hold(c) || !takes_work(c)) return;
      if (placement.members.empty()) {
        const Verdict verdict = c.verdict(without_claims);
        if (verdict.standing == Standing::denied) return;
        if (std::min(verdict.in_quota, claimant.charge.footprint) < claimant.charge.in_quota)
          return;
        placement = {host.node.cluster, {}, score_terms({c, room, cards}), {}, c.make.group};
      }
      placement.members.push_back(c.member_with(cards, room));
      // Any other that is open may be held for another claim.
      if (c.partitioned()) placement.members.back().devices[0].partition = partition_of(member);
    });
  }
  if (placement.members.size() < claimant.members.size()) return std::nullopt;
  return placement;
}

std::set<JobId> leavers_around(const Yard& yard, const Tenant& claimant) {
  std::set<JobId> leavers;
  for (const Member& member : claimant.members) {
    for (const auto& [tenant, _] : yard.hosts.at(member.node_id).seats()) {
      if (tenant->stage == Stage::leaving) leavers.insert(tenant->job);
    }
  }
  for (const Tenant* teammate : yard.books.account(claimant.party().team).tenants) {
    if (teammate->stage != Stage::leaving) break;
    leavers.insert(teammate->job);
  }
  return leavers;
}

}  // namespace gpuyard::sched
