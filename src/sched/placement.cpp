#include "sched/placement.h"

#include <algorithm>
#include <cmath>

#include "sched/filter/filter.h"
#include "sched/gang.h"
#include "sched/reservation.h"

namespace gpuyard::sched {
namespace {

// A make with more bins than this is sampled, from the tightest fit on.
constexpr int bins_a_make = 48;
constexpr int bins_a_rung = 12;
// A job over several nodes is offered this many for each, so that it has racks to choose from.
constexpr int nodes_a_member = 8;
constexpr int nodes_at_least = 256;

// A gang takes a rack or a fabric of its own in a site that is no worse than this.
constexpr double site_given_for_a_rack = 0.25;
// Of the nodes that have a job's image or data, once some of them are on offer.
constexpr int holders_looked_at = 1024;

struct Option {
  Candidate candidate;
  Choice choice;
  std::int64_t points;  // the score, without differences that are only rounding
  std::int64_t free_mib;
  double site = 0;  // that part of the score

  auto rank() const { return std::tuple(-points, free_mib, candidate.host.node.id); }
};

constexpr double points_a_unit = 1e12;

// Nothing if that is the node's own room.
std::optional<Room> room_left_for(const Candidate& c) {
  std::optional<Room> left = room_beside_reservation(c);
  if (!c.demand.task || c.demand.task->data.empty()) return left;
  for (const auto& [_, member] : c.host.expected) {
    if (!left) left = c.host.room();
    left->take(c.inventory(), member);
  }
  return left;
}

// `site` is that part of the score, if it is known.
std::optional<Option> option_on(const Candidate& c, std::optional<double> site = {}) {
  if (!takes_work(c) || !c.fits(c.host.room())) return std::nullopt;
  const std::optional<Room> left = room_left_for(c);
  const Room& room = left ? *left : c.host.room();
  if (left && !c.fits(room)) return std::nullopt;
  Choice choice = best_choice(c, room);
  if (!site) site = score_of(site_on(c));
  const std::int64_t points =
      std::llround(*site * points_a_unit) + std::llround(choice.score * points_a_unit);
  std::int64_t free_mib = 0;
  for (const std::int64_t mib : room.mib) free_mib += mib;
  return Option{c, std::move(choice), points, free_mib, *site};
}

// The market may be that of the same job without its pin.
bool is_open_to(const Candidate& sample) {
  return filter::pinned_make.passes(sample) && entitled(sample);
}

// Whether nodes of one make can differ in what they have of the job's.
bool brings_anything(const Demand& demand) {
  return demand.outfit || (demand.task && !demand.task->data.empty());
}

Rung lowest_rung(const Candidate& c) {
  if (c.group == nullptr || !c.demand.sliced()) return c.demand.cards * rungs_a_card;
  if (c.partitioned()) return 1;
  std::int64_t lowest = rungs_a_card;
  for (const std::size_t card : c.group->cards) {
    const Device& device = c.inventory().devices[card];
    lowest = std::min(lowest, c.demand.mib_of(device) * rungs_a_card / size_mib(device));
  }
  return static_cast<Rung>(lowest);
}

// Calls `take` with bins that fit, until it returns false. With a `stride`, each that is taken ends
// that stretch of free processors in its rung.
template <class Take>
void walk_bins(const Candidate& sample, std::optional<double> site, Cpus stride, Take take) {
  const std::map<Fill, Bin>& bins = sample.make.bins;
  const Cpus most_cpus = sample.inventory().cpus - sample.cpus;
  const Bytes most_memory = sample.inventory().memory - sample.memory;
  for (auto at = bins.lower_bound(start_of(lowest_rung(sample))); at != bins.end();) {
    const Fill& fill = at->first;
    if (fill.taken_cpus > most_cpus) {
      at = bins.lower_bound(start_of(fill.rung + 1));
      continue;
    }
    auto option = fill.taken_memory > most_memory
                      ? std::nullopt
                      : option_on(sample.on(**at->second.begin()), site);
    const bool skip = option && stride > Cpus{};
    if (option && !take(*std::move(option), at->second)) return;
    at = skip ? bins.lower_bound({fill.rung, fill.taken_cpus + stride}) : std::next(at);
  }
}

// The same room on the bin's node that has fewest replicas of the job's service.
Option apart_from_siblings(const Option& first, const Bin& bin) {
  const Candidate& c = first.candidate;
  const Host* best = &c.host;
  int fewest = c.view.yard.replicas_on(*c.demand.service, best->node.id);
  for (auto at = bin.begin(); at != bin.end() && fewest > 0; ++at) {
    const int there = c.view.yard.replicas_on(*c.demand.service, (*at)->node.id);
    if (there < fewest) std::tie(best, fewest) = std::pair(*at, there);
  }
  return option_on(c.on(*best)).value_or(first);
}

void add_options(const Candidate& sample, std::optional<double> site,
                 std::vector<Option>& options) {
  const int members = sample.demand.members;
  int wanted = members == 1 ? bins_a_make : std::max(members * nodes_a_member, nodes_at_least);
  const bool few = members > 1 || std::ssize(sample.make.bins) <= wanted;
  walk_bins(
      sample, site, few ? Cpus{} : Cpus{sample.inventory().cpus.count / bins_a_rung},
      [&](Option option, const Bin& bin) {
        if (members == 1) {
          options.push_back(sample.demand.service ? apart_from_siblings(option, bin)
                                                  : std::move(option));
          return --wanted > 0;
        }
        for (const Host* host : bin) {
          const Candidate c = sample.on(*host);
          options.push_back(site ? Option{c, option.choice, option.points, option.free_mib, *site}
                                 : *option_on(c));
          if (--wanted == 0) break;
        }
        return wanted > 0;
      });
}

// A bin is scored by its first node, which may lack an image or a copy that another has.
void add_holders(const Ask& ask, const std::set<const Make*>& makes, const std::string& held,
                 std::vector<Option>& options) {
  const int members = ask.demand.members;
  std::set<std::pair<NodeId, std::size_t>> offered;
  for (const Option& option : options)
    offered.emplace(option.candidate.host.node.id, option.candidate.make.group);
  const int wanted = std::max(bins_a_make, members * nodes_a_member);
  int found = 0;
  int looked_at = 0;
  for (const Host* host : ask.view.yard.fleet.holders_of(held)) {
    if (found >= wanted || (++looked_at > holders_looked_at && found >= members)) break;
    for_each_candidate(ask, *host, [&](const Candidate& c) {
      auto option = makes.contains(&c.make) ? option_on(c) : std::nullopt;
      found += int{option.has_value()};
      if (option && offered.emplace(host->node.id, c.make.group).second)
        options.push_back(*std::move(option));
    });
  }
}

void add_holders(const Ask& ask, std::vector<Option>& options) {
  std::set<const Make*> makes;  // only looked up
  std::set<std::string> held;
  for (const Offer& offer : market_of(ask).offers) {
    const Candidate sample = candidate_on(ask, *offer.make, offer.make->sample());
    const Packaging* packaging = sample.packaging();
    const bool has_image = packaging != nullptr && packaging->image;
    if ((!has_image && offer.deliveries.empty()) || !is_open_to(sample)) continue;
    makes.insert(offer.make);
    if (has_image) held.insert(*packaging->image);
    for (const Delivery& delivery : offer.deliveries) held.insert(delivery.key);
  }
  for (const std::string& one : held) add_holders(ask, makes, one, options);
}

std::optional<Placement> best_placement(const std::vector<Option>& options, int members) {
  if (std::ssize(options) < members) return std::nullopt;
  std::vector<const Option*> gang;
  if (members == 1) {
    gang = {&*std::ranges::min_element(options, {}, &Option::rank)};
  } else {
    auto order = ranked(options);
    gang = first_gang(order, members);
    if (gang.empty()) return std::nullopt;
    const double least = std::ranges::min(gang, {}, &Option::site)->site - site_given_for_a_rack;
    std::erase_if(order, [&](const Option* option) { return option->site < least; });
    for (const Reach reach : {Reach::fabric, Reach::rack}) {
      if (auto closer = first_gang(order, members, reach); !closer.empty())
        gang = std::move(closer);
    }
  }
  const Candidate& first = gang.front()->candidate;
  Placement placement{.cluster = first.host.node.cluster, .group = first.make.group};
  for (const Option* option : gang) {
    // A bin's nodes have as much room as each other, but not always on the same cards.
    const Candidate& c = option->candidate;
    const CardSet cards = members == 1 ? option->choice.cards : option_on(c)->choice.cards;
    if (placement.members.empty()) placement.terms = score_terms({c, c.host.room(), cards});
    const auto left = c.partitioned() ? room_beside_reservation(c) : std::nullopt;
    placement.members.push_back(c.member_with(cards, left ? *left : c.host.room()));
  }
  return placement;
}

bool is_charged_alike(const Candidate& a, const Candidate& b) {
  const auto size = [](const Inventory& of) {
    return std::tuple(of.cpus, of.memory, of.devices.size());
  };
  return a.group != nullptr && b.group != nullptr && size(a.inventory()) == size(b.inventory()) &&
         a.amount() == b.amount() && a.group->scopes == b.group->scopes;
}

std::optional<Placement> place_among(const Ask& ask, const Nodes& nodes) {
  std::vector<Option> options;
  for_each_candidate(ask, nodes, [&](const Candidate& c) {
    if (!c.fits(c.host.room()) || !filter::pinned_make.passes(c) || !could_hold(c) || !entitled(c))
      return;
    if (auto option = option_on(c)) options.push_back(*std::move(option));
  });
  return best_placement(options, ask.demand.members);
}

}  // namespace

std::optional<Placement> place(const Ask& ask, const Nodes* among) {
  if (auto at_home = place_among(ask, home_nodes(ask, among))) return at_home;
  if (among != nullptr) return place_among(ask, *among);
  for (const std::optional<Bounds>* bounds : {&ask.demand.pin, &ask.demand.tether}) {
    if (*bounds && !(*bounds)->nodes.empty()) return place_among(ask, (*bounds)->nodes);
  }
  const auto& offers = ranked_offers(ask);
  const double best_spot = best_spot_score(ask);
  std::vector<Option> options;
  double to_beat = -HUGE_VAL;
  int compared = 0;
  for (const auto& [site, offer] : offers) {
    if (site + best_spot < to_beat || (compared == makes_compared && offers.size() > many_makes))
      break;
    const Candidate sample = candidate_on(ask, *offer->make, offer->make->sample());
    if (offer->make->bins.rbegin()->first.rung < lowest_rung(sample) || !is_open_to(sample))
      continue;
    const std::size_t before = options.size();
    add_options(sample, brings_anything(ask.demand) ? std::nullopt : std::optional(site), options);
    // Only places that are sound, and enough for the job, can spare it the others.
    std::vector<double> scores;
    for (std::size_t i = before; i < options.size(); ++i)
      scores.push_back(options[i].site + options[i].choice.score);
    if (std::ssize(scores) < ask.demand.members) continue;
    std::ranges::nth_element(scores, scores.begin() + ask.demand.members - 1, std::greater());
    const double score = scores[ask.demand.members - 1];
    to_beat = std::max(to_beat, score - (ask.demand.members > 1 ? site_given_for_a_rack : 0));
    compared += int{score > -last_resort_penalty / 2};
  }
  if (brings_anything(ask.demand)) add_holders(ask, options);
  return best_placement(options, ask.demand.members);
}

std::optional<Placement> place_in_best_standing(const Ask& ask, const Nodes* among) {
  if (ask.seniority.standing > ask.at_least) {
    Ask choosy = ask;
    choosy.at_least = ask.seniority.standing;
    auto placement = place(choosy, among);
    ask.market = choosy.market;
    if (placement) return placement;
  }
  return place(ask, among);
}

Candidate candidate_of(const Ask& ask, const Placement& placement) {
  const Host& host = ask.view.yard.hosts.at(placement.members.front().node_id);
  return candidate_on(ask, ask.view.yard.fleet.make_of(host, placement.group), host);
}

Site site_on(const Candidate& c) {
  const Market& market = market_of(c.ask);
  const Offer& offer = market.offer_on(c.make);
  return {c, market, offer, haul_to(c, offer.deliveries)};
}

Site bare_site(const Candidate& sample, const Offer& offer) {
  return {sample, market_of(sample.ask), offer,
          haul_to(sample, offer.deliveries, /*as_if_bare=*/true)};
}

const std::vector<std::pair<double, const Offer*>>& ranked_offers(const Ask& ask) {
  const Market& market = market_of(ask);
  if (!market.ranked.empty()) return market.ranked;
  for (const Offer& offer : market.offers) {
    const Candidate sample = candidate_on(ask, *offer.make, offer.make->sample());
    market.ranked.emplace_back(score_of(bare_site(sample, offer)), &offer);
  }
  std::ranges::stable_sort(market.ranked, std::greater(),
                           [](const auto& entry) { return entry.first; });
  return market.ranked;
}

Standings standings_of(const Ask& ask) {
  Standings standings;
  // Other teams can take the common cards that it needs, and give them back on another node.
  const Rules& rules = ask.view.rules;
  standings.hang_on_others =
      !ask.demand.party.borrow && (!rules.promised.empty() || !rules.bookings.empty());
  // It is the same on like nodes of any cluster.
  std::vector<std::pair<Candidate, Standing>> judged;
  for_each_make(ask, [&](const Make& /*make*/, const Candidate& sample) {
    if (!filter::pinned_make.passes(sample) || !could_hold(sample))
      return standings.on_each.push_back(Standing::denied);
    const auto like = std::ranges::find_if(
        judged, [&](const auto& other) { return is_charged_alike(other.first, sample); });
    if (like != judged.end()) return standings.on_each.push_back(like->second);
    const Verdict verdict = sample.verdict();
    if (judged.size() < many_makes) judged.emplace_back(sample, verdict.standing);
    standings.on_each.push_back(verdict.standing);
    if (verdict.curb && verdict.curb->kind >= Curb::Kind::user_limit)
      standings.hang_on_others = true;
  });
  return standings;
}

Standing best_of(const std::vector<Standing>& standings) {
  return standings.empty() ? Standing::denied : std::ranges::max(standings);
}

int nodes_able(const Ask& ask) {
  std::map<Kinship, int> counts;
  int most = 0;
  for_each_make(ask, [&](const Make& make, const Candidate& sample) {
    if (could_hold(sample)) most = std::max(most, counts[*kinship_of(sample)] += make.size);
  });
  return most;
}

bool could_ever_run(const Ask& ask) {
  const Fleet::Makes& makes = ask.view.yard.fleet.makes();
  const auto is_enough = [&](const auto& entry) {
    const Make& make = entry.second;
    return make.size >= ask.demand.members && (ask.demand.cards > 0 || make.group == 0) &&
           could_hold(candidate_on(ask, make, make.sample()));
  };
  return makes.empty() || std::ranges::any_of(makes, is_enough) ||
         nodes_able(ask) >= ask.demand.members;
}

}  // namespace gpuyard::sched
