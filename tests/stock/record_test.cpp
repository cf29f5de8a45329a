#include <gmock/gmock.h>

#include "stock/hour_file.h"
#include "stock/stocktaker.h"
#include "stock/support.h"
#include "support/scratch.h"

namespace gpuyard::stock {
namespace {

using testing::ElementsAre;

// Who holds a card with these readings.
std::string holders_at(Readings readings) {
  census::Sighting node = machine("n", "T4", 1);
  node.cards[0].device.readings = std::move(readings);
  const Hour hour = hour_of({node});
  if (hour.nodes.empty()) return "unseen";
  const std::vector<Use>& uses = hour.nodes.at("n").cards.at(0).uses;
  return uses.empty() ? "idle" : "held by " + uses[0].who.name;
}

TEST(ALook, TellsHeldFromIdleAndBothFromUnknown) {
  using Processes = std::vector<CardProcess>;
  EXPECT_EQ(holders_at({}), "unseen");
  EXPECT_EQ(holders_at({.used_mib = 0}), "unseen");
  EXPECT_EQ(holders_at({.used_mib = 0, .utilization_percent = 0}), "idle");
  EXPECT_EQ(holders_at({.processes = Processes{}}), "idle");
  EXPECT_EQ(holders_at({.utilization_percent = 80}), "held by ");
  EXPECT_EQ(holders_at({.used_mib = 9000, .processes = Processes{}}), "held by ");
  EXPECT_EQ(holders_at({.processes = Processes{{.user = "li"}}}), "held by li");
  EXPECT_EQ(holders_at({.processes = Processes{{.used_mib = 4, .user = "li"}}}), "idle");
  EXPECT_EQ(holders_at({.processes = Processes{{.name = "/usr/lib/xorg/Xorg", .used_mib = 400}}}),
            "idle");
}

TEST(ALook, SeesNothingOfASilentNodeOrAFailedCard) {
  census::Sighting silent = machine("silent", "T4", 1);
  silent.last_heard = from_unix_seconds(a_monday) - 1min;
  census::Sighting broken = machine("broken", "T4", 1);
  broken.cards[0].device.health = Health::failed;
  EXPECT_TRUE(hour_of({silent, broken}).nodes.empty());
}

TEST(ALook, CountsAJobUnderItsUserAndLosesNoTimeOfACrowdedCard) {
  census::Sighting node = machine("n", "T4", 1);
  node.cards[0].holders.push_back({.team = "vision", .user = "li"});
  node.cards[0].device.readings.processes->push_back({.user = "the-jobs-account"});
  for (int i = 0; i < 40; ++i) occupy(node, 0, text("u{}", i));
  const std::vector<Use> uses = hour_of({node}).nodes.at("n").cards[0].uses;
  ASSERT_EQ(uses.size(), 17);
  EXPECT_EQ(uses[0].who, (Who{"li", "vision"}));
  EXPECT_EQ(uses[1].who, Who{"u0"});
  HeldTime all;
  for (const Use& use : uses) all += use.time;
  EXPECT_EQ(all.held_ms, 3'600'000);
}

TEST(AnHoursFile, IsRefusedIfAnyByteIsChangedOrMissing) {
  census::Sighting node = machine("实验室", "T4", 2);
  occupy(node, 1, "li", 40);
  const Hour hour = hour_of({node});
  const std::string bytes = encoded(hour);
  EXPECT_EQ(must(decoded(bytes)), hour);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 1;
    EXPECT_FALSE(decoded(changed)) << at;
    EXPECT_FALSE(decoded(bytes.substr(0, at))) << at;
  }
}

class TheStocktaker : public testing::Test {
 protected:
  static void look(Stocktaker& taker, Duration after) {
    taker.begin_round(from_unix_seconds(a_monday) + after);
    taker.see(machine("n", "T4", 1));
    taker.end_round();
  }

  // Of each hour.
  std::vector<std::int64_t> seconds_seen(const Stocktaker& taker) {
    std::vector<std::int64_t> seen;
    const auto add = [&](const Hour& hour) {
      seen.push_back(hour.nodes.at("n").cards.at(0).seen_ms / 1000);
    };
    const auto [finished, under_way] = must(taker.record_of(a_monday, a_monday + week_s));
    unread = taker.recall(finished, add);
    if (under_way) add(*under_way);
    return seen;
  }

  ScratchFolder scratch;
  std::string folder = scratch / "stock";
  std::string first_file = text("{}/{}.hour", folder, a_monday);
  int unread = 0;
};

TEST_F(TheStocktaker, CarriesOnAfterARestartAndCountsNoGap) {
  {
    Stocktaker before(folder);
    for (const Duration at : {0s, 7s, 600s, 606s}) look(before, at);
  }
  Stocktaker after(folder);
  look(after, 30min);
  look(after, 3h);
  EXPECT_THAT(seconds_seen(after), ElementsAre(5 + 7 + 5 + 6 + 5, 5));
}

TEST_F(TheStocktaker, LosesOnlyTheHourThatIsDamaged) {
  Stocktaker taker(folder);
  for (const Duration at : {0h, 1h, 2h}) look(taker, at);
  must(os::replace_file(first_file, "rubbish"));
  EXPECT_THAT(seconds_seen(taker), ElementsAre(5, 5));
  EXPECT_EQ(unread, 1);
}

TEST_F(TheStocktaker, LeavesTheFileOfALaterReleaseAlone) {
  const std::string later = "gpuyard-stock 2\nand whatever follows that";
  must(os::make_folders(folder));
  must(os::replace_file(first_file, later));
  Stocktaker taker(folder);
  for (const Duration at : {0h, 1h}) look(taker, at);
  EXPECT_EQ(must(os::read_file(first_file)), later);
}

TEST_F(TheStocktaker, KeepsTheHourUntilItCanBeWritten) {
  must(os::replace_file(folder, "in the way"));
  Stocktaker taker(folder);
  look(taker, 0s);
  must(os::remove_tree(folder));
  look(taker, 6min);
  EXPECT_THAT(seconds_seen(Stocktaker(folder)), ElementsAre(10));
}

TEST_F(TheStocktaker, DropsTheOldestHoursBeyondItsAgeOrItsSize) {
  for (const Keeping keeping : {Keeping{.age = 3h}, Keeping{.size = {3 * 4096}}}) {
    must(os::remove_tree(folder));
    Stocktaker taker(folder, keeping);
    for (int hour = 0; hour < 8; ++hour) look(taker, hour * 1h);
    const auto files = must(os::list_folder(folder));
    ASSERT_EQ(files.size(), 4);
    EXPECT_EQ(files[0], text("{}.hour", a_monday + 4 * hour_s));
  }
}

}  // namespace
}  // namespace gpuyard::stock
