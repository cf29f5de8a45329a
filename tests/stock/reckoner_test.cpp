#include "stock/reckoner.h"

#include <gmock/gmock.h>

#include "stock/support.h"
#include "support/scratch.h"

namespace gpuyard::stock {
namespace {

// Each test compares one that keeps its sums with one that never does.
class TheReckoner : public testing::Test {
 protected:
  TheReckoner() {
    occupy(node, 0, "li");
    for (int hour = 0; hour < 3; ++hour) look(hour * 1h);
    report_of(keeping);
  }

  void look(Duration after) {
    now = from_unix_seconds(a_monday) + after;
    for (const Duration before : {50s, 25s, 0s}) {
      taker.begin_round(now + 1min - before);
      taker.see(node);
    }
    now += 1min;
  }

  std::string report_of(Reckoner& reckoner) const {
    const std::int64_t to = unix_seconds(now) + 1;
    InventoryReport sums = must(reckoner.sum(config, to - week_s, to));
    sums.enrol(node);
    return as_html(sums.finish(to - week_s, to, Language::en, now));
  }

  void change(const std::function<void(Config&)>& how) {
    auto changed = std::make_shared<Config>(*config);
    how(*changed);
    config = std::move(changed);
  }

  void spoil_the_first_hour() {
    must(os::replace_file(scratch / text("{}.hour", a_monday), "rubbish"));
  }

  ScratchFolder scratch;
  Stocktaker taker{scratch / "."};
  census::Sighting node = machine("n", "T4", 2);
  Reckoner::Settings config = std::make_shared<Config>(codec::builtin_catalog());
  Reckoner keeping{taker, [this] { return config; }, 0};
  Reckoner afresh{taker, [this] { return config; }, INT64_MAX};
  Time now;
};

TEST_F(TheReckoner, AddsTheHourUnderWayToWhatItKept) {
  const std::string before = report_of(keeping);
  occupy(node, 1, "wang");
  look(2h + 10min);
  EXPECT_NE(report_of(keeping), before);
  EXPECT_EQ(report_of(keeping), report_of(afresh));
}

TEST_F(TheReckoner, DoesNotReadTheWeekAgainForAUserWhoIsNotInIt) {
  const std::string before = report_of(keeping);
  spoil_the_first_hour();
  change([](Config& changed) { changed.users["zhao"] = {.name = "zhao", .unix_account = "z"}; });
  EXPECT_EQ(report_of(keeping), before);
  EXPECT_MENTIONS(report_of(afresh), "cannot be read");
}

TEST_F(TheReckoner, CountsAgainWhenAnAccountBecomesAUsers) {
  change([](Config& changed) { changed.users["小李"] = {.name = "小李", .unix_account = "li"}; });
  EXPECT_MENTIONS(report_of(keeping), "小李");
  EXPECT_EQ(report_of(keeping), report_of(afresh));
}

TEST_F(TheReckoner, TriesAnHourAgainThatItCouldNotRead) {
  const std::string path = scratch / text("{}.hour", a_monday);
  const std::string sound = must(os::read_file(path));
  spoil_the_first_hour();
  look(3h);
  EXPECT_MENTIONS(report_of(keeping), "cannot be read");
  must(os::replace_file(path, sound));
  EXPECT_EQ(report_of(keeping), report_of(afresh));
}

TEST_F(TheReckoner, CountsAgainOnAnotherClock) {
  change([](Config& changed) { changed.pool.timezone = TimeZone::fixed("+08:00", 8h); });
  EXPECT_EQ(report_of(keeping), report_of(afresh));
}

TEST_F(TheReckoner, FollowsTheWeekAsItMovesOn) {
  for (const Duration at : {3h, 168h, 169h, 170h}) {
    look(at);
    keeping.begin_round(now);
    EXPECT_EQ(report_of(keeping), report_of(afresh));
  }
}

}  // namespace
}  // namespace gpuyard::stock
