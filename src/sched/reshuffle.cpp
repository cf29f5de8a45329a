#include "sched/reshuffle.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "sched/assignment.h"
#include "sched/card_choice.h"
#include "sched/filter/filter.h"
#include "sched/market.h"

namespace gpuyard::sched {
namespace {

constexpr std::size_t places_a_job = 6;
constexpr int most_rehearsals = 8;
constexpr std::size_t free_nodes_tried = 32;  // of each make, beyond the job's members
// Less work left is worth more, but so little more that a job gets the cards that suit it best.
constexpr double urgency_exponent = -0.15;
constexpr Duration age_that_doubles = 14 * 24h;
// What a place counts more for a job that is there, besides the restart that it saves.
constexpr double stickiness_when_shortest = 1.03;
constexpr double stickiness = 1.1;

struct Outlay {
  const Offer* offer;
  double seconds;
  double money;
};

Slot slot_of(const Offer& offer) {
  return {offer.facts->cluster->name, offer.facts->model};
}

class Planner {
 public:
  Planner(const View& view, const std::vector<Player>& players)
      : view_(view), players_(players), shortest_(view.rules.order == QueueOrder::shortest) {
    for (const Player& player : players)
      bids_.push_back(bid_of(player, asks_.emplace_back(Ask{view, player.demand, {player.job}})));
    free_.resize(slots_.size());
    for (const Make* make : makes_) free_[index_of(slot_of_.at(make))] += make->free;
  }

  Reshuffle plan() {
    for (int rehearsal = 0; rehearsal < most_rehearsals; ++rehearsal) {
      const std::vector<int> places = assign(bids_, free_);
      Reshuffle plan;
      const auto unfit = rehearse(places, plan);
      if (!unfit) return plan;
      std::erase_if(bids_[*unfit].options,
                    [&](const Bid::Option& option) { return option.place == places[*unfit]; });
    }
    return {};
  }

 private:
  int index_of(const Slot& slot) { return slots_.try_emplace(slot, slots_.size()).first->second; }

  // For each cluster and model. A job is moved only to where its speed is measured and its data is.
  std::map<int, Outlay> outlays_of(const Player& player, const Ask& ask, int here) {
    const Task& task = *player.demand.task;
    std::map<int, Outlay> outlays;
    for (const Offer& offer : market_of(ask).offers) {
      const int place = index_of(slot_of(offer));
      if (slot_of_.emplace(offer.make, slot_of(offer)).second) makes_.push_back(offer.make);
      const bool known = player.tenant == nullptr || offer.speed.measured;
      if (!offer.run || (place != here && (!known || !offer.deliveries.empty()))) continue;
      const bool restarts = place != here && (player.tenant != nullptr || task.has_run);
      const double seconds = std::max(in_seconds(*offer.run + (restarts ? task.restart : 0s)), 1.0);
      outlays.emplace(place, Outlay{&offer, seconds, offer.money_for(seconds, view_.now)});
    }
    return outlays;
  }

  Bid bid_of(const Player& player, const Ask& ask) {
    const Task& task = *player.demand.task;
    Bid bid{.cards = std::int64_t{player.demand.cards} * player.demand.members};
    if (player.tenant != nullptr) {
      const Member& first = player.tenant->members.front();
      bid.place =
          index_of({view_.yard.hosts.at(first.node_id).node.cluster, first.devices.front().model});
    }
    const std::map<int, Outlay> outlays = outlays_of(player, ask, bid.place);
    if (bid.place != nowhere && !outlays.contains(bid.place)) {
      return {bid.cards, {{bid.place, 1}}, bid.place, true};
    }
    double seconds = HUGE_VAL;
    double money = HUGE_VAL;
    for (const auto& [_, outlay] : outlays) {
      seconds = std::min(seconds, outlay.seconds);
      money = std::min(money, outlay.money);
    }
    const Weights& weights = market_of(ask).policy.weights;
    const double of_time = weights.speed + weights.slo + 1e-6;
    const double in_time = task.deadline ? in_seconds(*task.deadline - view_.now) : HUGE_VAL;
    const double urgency =
        !shortest_
            ? 1
            : std::pow(seconds, urgency_exponent) *
                  (1 + in_seconds(view_.now - task.submitted) / in_seconds(age_that_doubles));
    double staying = 0;
    for (const auto& [place, outlay] : outlays) {
      if (place != bid.place && outlay.seconds > std::max(in_time, seconds)) continue;
      const double of_money = outlay.offer->price ? weights.cost : 0;
      double worth = urgency *
                     (of_time * seconds / outlay.seconds +
                      of_money * (outlay.money > 0 ? money / outlay.money : 1)) /
                     (of_time + of_money);
      if (place == bid.place) staying = worth *= shortest_ ? stickiness_when_shortest : stickiness;
      bid.options.push_back({place, worth});
    }
    bid.must_run = bid.place != nowhere && (!shortest_ || task.deadline);
    if (!shortest_)
      std::erase_if(bid.options, [&](const Bid::Option& option) { return option.worth < staying; });
    std::ranges::stable_sort(bid.options, std::greater(), [&](const Bid::Option& option) {
      return std::pair(option.place == bid.place, option.worth);
    });
    bid.options.resize(std::min(bid.options.size(), places_a_job));
    return bid;
  }

  // Gives the first job that does not fit where it is to go, if there is one.
  std::optional<std::size_t> rehearse(const std::vector<int>& places, Reshuffle& plan) {
    rooms_.clear();
    books_ = {};
    std::vector<std::size_t> arriving;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] == bids_[i].place) continue;
      plan[players_[i].job];
      if (places[i] != nowhere) arriving.push_back(i);
      const Tenant* tenant = players_[i].tenant;
      if (tenant == nullptr) continue;
      books_.add(view_.rules, tenant->charge, -1);
      for (const Member& member : tenant->members) {
        const Host& host = view_.yard.hosts.at(member.node_id);
        rooms_.try_emplace(member.node_id, host.room())
            .first->second.give(host.node.inventory, member);
      }
    }
    std::ranges::stable_sort(arriving, std::greater(),
                             [&](std::size_t i) { return players_[i].demand.cards; });
    for (const std::size_t i : arriving) {
      if (!(plan[players_[i].job] = seat(i, places[i]))) return i;
    }
    return std::nullopt;
  }

  bool is_open(const Host& host) const {
    return host.reservation == nullptr ||
           std::ranges::count(players_, host.reservation->seniority.job, &Player::job) > 0;
  }

  void add_free_nodes(const Make& make, const Demand& demand) {
    std::size_t wanted = free_nodes_tried + demand.members;
    for (auto bin = make.bins.lower_bound(start_of(demand.cards * rungs_a_card));
         bin != make.bins.end() && wanted > 0; ++bin) {
      for (auto host = bin->second.begin(); host != bin->second.end() && wanted > 0; ++host) {
        wanted -= std::size_t{rooms_.try_emplace((*host)->node.id, (*host)->room()).second};
      }
    }
  }

  // On the nodes that it fills best. A job within its quota must stay so.
  std::optional<Bounds> seat(std::size_t i, int place) {
    const Ask& ask = asks_[i];
    const Tenant* tenant = players_[i].tenant;
    for (const Offer& offer : market_of(ask).offers) {
      if (index_of(slot_of(offer)) != place) continue;
      const Make& make = *offer.make;
      const Candidate sample = candidate_on(ask, make, make.sample());
      const Verdict verdict = sample.verdict(books_);
      const bool guaranteed = tenant != nullptr && tenant->charge.guaranteed();
      if (verdict.standing == Standing::denied || (guaranteed && verdict.in_quota == Cards{}))
        continue;
      add_free_nodes(make, ask.demand);
      std::multimap<int, const Host*> fitting;
      for (const auto& [id, room] : rooms_) {
        const Host& host = view_.yard.hosts.at(id);
        if (!host.known() || make.group >= host.groups().size() ||
            &view_.yard.fleet.make_of(host, make.group) != &make)
          continue;
        const Candidate c = sample.on(host);
        if (takes_work(c) && is_open(host) && c.fits(room))
          fitting.emplace(c.cards_with_room(room), &host);
      }
      if (std::ssize(fitting) < ask.demand.members) continue;
      Bounds bounds{{offer.facts->cluster->name}, offer.facts->model};
      for (auto at = fitting.begin(); std::ssize(bounds.nodes) < ask.demand.members; ++at) {
        const Candidate c = sample.on(*at->second);
        Room& room = rooms_.at(*bounds.nodes.insert(c.host.node.id).first);
        room.take(c.inventory(), c.member_with(card_choices(c, room).front(), room));
      }
      Charge charge = sample.charge();
      charge.in_quota = verdict.in_quota;
      books_.add(view_.rules, charge);
      return bounds;
    }
    return std::nullopt;
  }

  const View& view_;
  const std::vector<Player>& players_;
  bool shortest_;
  std::deque<Ask> asks_;
  std::vector<Bid> bids_;
  std::map<Slot, int> slots_;
  std::vector<const Make*> makes_;
  std::map<const Make*, Slot> slot_of_;  // only looked up
  std::vector<std::int64_t> free_;
  // Of a rehearsal.
  std::map<NodeId, Room> rooms_;
  Usage books_;
};

}  // namespace

Reshuffle plan_reshuffle(const View& view, const std::vector<Player>& players) {
  return Planner(view, players).plan();
}

}  // namespace gpuyard::sched
