#include <random>
#include <set>

#include "stock/hour_file.h"
#include "stock/inventory_report.h"
#include "stock/inventory_sections.h"
#include "stock/support.h"
#include "stock/usage_report.h"

namespace gpuyard::stock {
namespace {

constexpr int spans = week_s / 300;
constexpr int looks_a_span = 2;
constexpr std::int64_t look_ms = 300'000 / looks_a_span;
constexpr int machines = 4;  // two to a cluster
constexpr int cards = 3;

// One card at one look.
struct Truth {
  bool seen = true;
  std::string account;  // empty if it is idle
  std::optional<int> load;
};
using Look = std::array<std::array<Truth, cards>, machines>;

std::vector<Look> generated_week(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Look> looks(spans * looks_a_span);
  for (std::size_t at = 1; at < looks.size(); ++at) {
    looks[at] = looks[at - 1];
    for (int node = 0; node < machines; ++node) {
      auto& own = looks[at][node];
      const bool seen = own[0].seen ? random() % 900 != 0 : random() % 9 == 0;
      for (Truth& card : own) {
        if (random() % 30 == 0) {
          card.account = random() % (node + 2) == 0 ? text("u{}", random() % 4) : "";
          card.load = random() % 5 == 0 ? std::nullopt : std::optional<int>(random() % 101);
        }
        card.seen = seen;
      }
    }
  }
  return looks;
}

census::Sighting sighting_of(const Look& look, int node) {
  census::Sighting sighting = machine(text("m{}", node), "T4", cards, text("c{}", node / 2));
  if (!look[node][0].seen) sighting.state = reports::NodeState::offline;
  for (int card = 0; card < cards; ++card) {
    const Truth& truth = look[node][card];
    if (!truth.account.empty()) occupy(sighting, card, truth.account, truth.load);
  }
  return sighting;
}

void feed(const std::vector<Look>& looks, Tally& tally) {
  for (int node = 0; node < machines; ++node) tally.enrol(sighting_of(looks[0], node));
  Hour hour{a_monday};
  for (std::size_t at = 0; at < looks.size(); ++at) {
    for (int node = 0; node < machines; ++node) {
      hour.note(sighting_of(looks[at], node), from_unix_seconds(a_monday) + Duration(at * look_ms),
                Duration(look_ms));
    }
    if ((at + 1) % (slots_an_hour * looks_a_span) != 0) continue;
    tally.add(must(decoded(encoded(hour))));
    hour = {hour.start + hour_s};
  }
}

// Of the machines from `first` up to `end`: the cards held, and those seen and never held.
std::pair<int, int> count_in_span(const std::vector<Look>& looks, int span, int first, int end) {
  std::set<int> held;
  std::set<int> seen;
  for (int at = span * looks_a_span; at < (span + 1) * looks_a_span; ++at) {
    for (int card = first * cards; card < end * cards; ++card) {
      const Truth& truth = looks[at][card / cards][card % cards];
      if (truth.seen) seen.insert(card);
      if (truth.seen && !truth.account.empty()) held.insert(card);
    }
  }
  return {held.size(), seen.size() - held.size()};
}

class AGeneratedWeek : public testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override { feed(looks, tally); }

  const std::vector<Look> looks = generated_week(GetParam());
  Config config{codec::builtin_catalog()};
  Tally tally{config, false};
};

TEST_P(AGeneratedWeek, HasTheHoursOfAPlainCount) {
  std::map<std::string, HeldTime> by_account;
  std::array<std::int64_t, machines> seen_ms = {};
  std::array<std::int64_t, 168> held_ms = {};
  for (std::size_t at = 0; at < looks.size(); ++at) {
    for (int card = 0; card < machines * cards; ++card) {
      const Truth& truth = looks[at][card / cards][card % cards];
      if (truth.seen) seen_ms[card / cards] += look_ms;
      if (!truth.seen || truth.account.empty()) continue;
      held_ms[at * look_ms / 3'600'000] += look_ms;
      by_account[truth.account] +=
          {look_ms, truth.load ? look_ms : 0, look_ms * truth.load.value_or(0) / 100};
    }
  }
  std::map<std::string, HeldTime> counted;
  for (const auto& [person, time] : tally.people) counted[person.account] += time;
  EXPECT_EQ(counted, by_account);
  for (int node = 0; node < machines; ++node)
    EXPECT_EQ(tally.machines.at(text("m{}", node)).sums.seen_ms, seen_ms[node]);
  for (std::size_t hour = 0; hour < held_ms.size(); ++hour)
    EXPECT_EQ(tally.week[hour].sums.held_ms, held_ms[hour]);
  EXPECT_LT(tally.sums.seen_ms, week_s * 1000 * machines * cards);
}

TEST_P(AGeneratedWeek, HasTheDemandAndTheSpareCardsOfAPlainCount) {
  std::vector<int> held;
  std::vector<int> idle;
  std::map<int, std::int64_t> beside_full_ms;  // by the machines in a group
  for (int span = 0; span < spans; ++span) {
    const auto [all_held, all_idle] = count_in_span(looks, span, 0, machines);
    held.push_back(all_held);
    idle.push_back(all_idle);
    for (const int size : {1, 2}) {
      int full = 0;
      for (int first = 0; first < machines; first += size) {
        const auto [own_held, own_idle] = count_in_span(looks, span, first, first + size);
        if (own_idle == 0) full += own_held;
      }
      beside_full_ms[size] += std::min(full, all_idle) * 300'000;
    }
  }
  std::ranges::sort(held);
  std::ranges::sort(idle, std::greater());
  const ModelTally& model = tally.models.at("T4");
  const std::size_t high = 1916 - 1;  // 95% of 2,016 spans is 1,915.2
  EXPECT_EQ(model.needed(100), held.back());
  EXPECT_EQ(model.needed(95), held[high]);
  EXPECT_EQ(model.spare(100), idle.back());
  EXPECT_EQ(model.spare(95), idle[high]);
  EXPECT_GT(beside_full_ms[1], 0);
  EXPECT_EQ(model.beside_full_machines_ms, beside_full_ms[1]);
  EXPECT_EQ(model.beside_full_clusters_ms, beside_full_ms[2]);

  const Quotas quotas = suggest_quotas(tally, config, {});
  for (const int cluster : {0, 1}) {
    std::vector<int> own;
    own.reserve(spans);
    for (int span = 0; span < spans; ++span)
      own.push_back(count_in_span(looks, span, 2 * cluster, 2 * cluster + 2).first);
    std::ranges::sort(own);
    const Share& share = quotas.teams.at(text("c{}", cluster)).at("T4");
    EXPECT_EQ(share.peak, own.back());
    EXPECT_EQ(share.quota, own[high]);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AGeneratedWeek, testing::Values(1, 2, 3));

class ATally : public testing::Test {
 protected:
  // Each holds all of one machine for an hour, in turn.
  void take_turns(Tally& tally, const std::vector<std::pair<std::string, int>>& turns) {
    tally.enrol(machine("n", "T4", 8));
    for (std::int64_t start = a_monday; const auto& [account, held] : turns) {
      census::Sighting node = machine("n", "T4", 8);
      for (int card = 0; card < held; ++card) occupy(node, card, account);
      tally.add(hour_of({node}, start += hour_s));
    }
  }

  Config config{codec::builtin_catalog()};
};

TEST_F(ATally, CutsQuotasToWhatOtherTeamsLeave) {
  config.put(Team{.name = "resting", .quota = {{"*", whole_cards(2)}}});
  config.put(Team{.name = "vision", .quota = {{"nvidia", whole_cards(1)}}, .weight = 3});
  config.put(User{.name = "Li", .teams = {"default", "vision"}, .unix_account = "li"});
  Tally tally(config, false);
  take_turns(tally, {{"li", 8}, {"no", 4}});
  EXPECT_EQ(suggest_quotas(tally, config, {}).yaml,
            "kind: Team\nname: no\nquota: {T4: 2}\nweight: 1\n---\n"
            "kind: Team\nname: vision\nquota: {T4: 4}\nweight: 3\n");
}

TEST_F(ATally, LeavesOutATeamWhoseLimitWouldRefuseItsQuota) {
  config.put(
      Team{.name = "li", .quota = {{"T4", whole_cards(1)}}, .limit = {{"*", whole_cards(1)}}});
  Tally tally(config, false);
  take_turns(tally, {{"li", 8}, {"wu", 8}});
  const Quotas quotas = suggest_quotas(tally, config, {});
  EXPECT_MENTIONS(quotas.left_out.at("li"), "limit");
  EXPECT_EQ(quotas.teams.size(), 1);
  EXPECT_EQ(quotas.teams.at("wu").at("T4").quota, 7);
}

TEST_F(ATally, CallsNoCardSpareThatItNeverSawAndPricesOnlyWhatHasAPrice) {
  config.put(Cluster{.name = default_name,
                     .prices = {{"T4", {2'000'000}}},
                     .costs = Costs{.purchase = {{"T4", {9'000'000'000}}}}});
  config.put(Cluster{.name = "unpriced"});
  for (const std::string cluster : {default_name, "unpriced"}) {
    Tally tally(config, false);
    tally.enrol(machine("offline", "T4", 100, cluster));
    take_turns(tally, {{"li", 3}, {"wu", 2}});
    EXPECT_EQ(tally.models.at("T4").spare(95), 5);
    const Worth worth = worth_of_spare(tally.models.at("T4"));
    const bool priced = cluster == default_name;
    EXPECT_EQ(worth.hours, priced ? std::optional(Money{5 * 2 * 2'000'000}) : std::nullopt);
    EXPECT_EQ(worth.purchase, priced ? std::optional(Money{45'000'000'000}) : std::nullopt);
  }
}

TEST_F(ATally, NeverAddsSimulatedCardsToRealOnes) {
  std::vector<census::Sighting> nodes = {machine("real", "T4", 2), machine("made-up", "T4", 5)};
  nodes[1].simulated = true;
  InventoryReport inventory(config);
  for (const auto& node : nodes) inventory.enrol(node);
  inventory.add(hour_of(nodes));
  const Report report = inventory.finish(a_monday, a_monday + hour_s, Language::en,
                                         from_unix_seconds(a_monday + day_s));
  std::map<std::string, std::string> figures;
  for (const auto& [label, value] : report.figures) figures[label] = value;
  EXPECT_EQ(figures.at("Cards"), "2");
  EXPECT_EQ(figures.at("Cards (simulated)"), "5");
  EXPECT_MENTIONS(report.notes.at(0), "Less than a week has been seen: only 1.0 hours");
}

TEST(UsageByDay, FollowsThePoolsClockWhenItChangesAndAddsUpToTheTotal) {
  Pool pool;
  pool.timezone = {"Somewhere", std::make_shared<TimeZone::Shifts>(TimeZone::Shifts{
                                    {Time::min(), 8h}, {from_unix_seconds(a_monday + day_s), 9h}})};
  UsageReport usage(pool, {.by = {reports::UsageKey::team}, .to = INT64_MAX});
  usage.add({.team = "vision",
             .card = {.memory_mib = 1, .total_mib = 1},
             .from = a_monday,
             .to = a_monday + 2 * day_s,
             .amount = {48'000'000}});
  const Report report = usage.finish(Language::en, from_unix_seconds(a_monday + 3 * day_s));
  const Chart& chart = *report.sections.at(0).chart;
  EXPECT_EQ(chart.labels.at(0), "2026-03-02");
  EXPECT_EQ(chart.series.at(0).values, (std::vector<std::optional<double>>{16, 23, 9, 0}));
  EXPECT_EQ(report.sections.at(1).table->rows.at(0),
            (std::vector<Cell>{"vision", "48.000", "48.00"}));
}

TEST(ACsvCell, IsNeverAFormulaUnlessItIsANumber) {
  const auto written = [](const std::string& cell, bool numeric) {
    const std::string csv = as_csv(Grid{{{.numeric = numeric}}, {{cell}}});
    return csv.substr(csv.find('\n') + 1);
  };
  for (const std::string cell :
       {"=1+1", "+1", "-1", "@A1", "＝1", "＋1", "－1", "＠A1", "  =1", "\u3000=1", "\u200b =1"}) {
    EXPECT_EQ(written(cell, false), text("\"'{}\"\r\n", cell));
  }
  for (const std::string cell : {"\t=1", "\r=1", "\n=1"}) EXPECT_EQ(written(cell, false)[1], '\\');
  EXPECT_EQ(written("-1.50", true), "-1.50\r\n");
  EXPECT_EQ(written("-1+2", true), "\"'-1+2\"\r\n");
  EXPECT_EQ(written("视觉, \"组\"", false), "\"视觉, \"\"组\"\"\"\r\n");
}

}  // namespace
}  // namespace gpuyard::stock
