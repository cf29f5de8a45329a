#include "monitor/history.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "store/expendable.h"
#include "support/checks.h"
#include "support/scratch.h"

namespace gpuyard::monitor {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Optional;
using Values = std::vector<std::optional<double>>;

constexpr std::int64_t epoch = 6000 * 3 * day;  // at which a row of every tier begins

// A history in virtual time. Its seconds are counted from `epoch`.
class Lab : public testing::Test {
 protected:
  Time now() const { return from_unix_seconds(epoch + second); }

  void add(const std::string& subject, float load, const std::string& label = "0") {
    history->add({Of::node, subject, label}, std::array{load, missing, missing, missing}, now());
  }

  void run(std::int64_t seconds, const std::function<void()>& each_round, std::int64_t every = 5) {
    for (const std::int64_t end = second + seconds; second < end; second += every) {
      each_round();
      history->write_some(limit, now());
      largest = std::max(largest, history->size_on_disk());
    }
  }

  // Values that do not pack well.
  void run_noisy(std::int64_t seconds, int cards) {
    for (const std::int64_t end = second + seconds; second < end; second += 10) {
      for (int card = 0; card < cards; ++card) {
        std::array<float, 4> values{};
        for (float& value : values) value = static_cast<float>(random() % 1'000'000);
        history->add({Of::node, "n", std::to_string(card)}, values, now());
      }
      if (second % 300 == 0) history->write_some(limit, now());
      largest = std::max(largest, history->size_on_disk());
    }
  }

  void restart(bool orderly = true) {
    if (orderly) history->write_all(limit, now());
    history.emplace(path);
  }

  Chart chart(const std::string& subject, std::int64_t from, std::int64_t to) {
    return history->read({Of::node, {subject}, epoch + from, epoch + to}, now());
  }

  Values loads(const std::string& subject, std::int64_t from, std::int64_t to) {
    const Chart found = chart(subject, from, to);
    return found.series.empty() ? Values() : found.series.front().values;
  }

  ScratchFolder folder;
  std::string path = folder / "history.db";
  std::optional<History> history{path};
  Bytes limit = gib(1);
  Bytes largest;
  std::int64_t second = 0;
  std::mt19937 random{1};
};

TEST(Packing, AnyPointsComeBackAndNoBytesAreTrusted) {
  std::mt19937 random(7);
  for (int round = 0; round < 2000; ++round) {
    Points points{0, 10, 4};
    const int spread = 1 << random() % 20;
    for (std::size_t left = 4 * (random() % 73); left > 0; --left) {
      const int value = static_cast<int>(random() % spread) - spread / 4;
      points.values.push_back(random() % 3 == 0 ? missing : static_cast<float>(value));
    }
    std::string bytes = packed(points, Of::node);
    ASSERT_THAT(unpacked(bytes, Of::node).value(),
                testing::Pointwise(testing::NanSensitiveFloatEq(), points.values));
    ASSERT_FALSE(unpacked(bytes.substr(0, bytes.size() - 1), Of::node));
    bytes[random() % bytes.size()] = static_cast<char>(random());
    ASSERT_LE(unpacked(bytes, Of::node).value_or(points.values).size(), 4000U);
  }
}

TEST(Packing, AnIdleCardTakesAFewBytesARowAndAnAbsurdReadingIsAGap) {
  Points idle{0, 10, 4};
  for (int step = 0; step < 60; ++step) idle.values.insert(idle.values.end(), {0, 3, 31, 1e30F});
  const std::string bytes = packed(idle, Of::node);
  EXPECT_LT(bytes.size(), 16U);
  EXPECT_TRUE(std::isnan(unpacked(bytes, Of::node).value().back()));
}

TEST_F(Lab, TheNewestPointsAreSeenBeforeThereIsAFile) {
  add("n", 10);
  second = 5;
  add("n", 30);
  second = 20;
  add("n", 0);
  EXPECT_THAT(loads("n", 0, 20), ElementsAre(20, std::nullopt, 0));
  EXPECT_EQ(chart("n", 0, 20).series.size(), 1U);
  EXPECT_FALSE(os::exists(path));
}

TEST_F(Lab, ARestartLeavesAGapAndACrashLosesHalfAMinuteAtMost) {
  run(20, [&] { add("n", 50); });
  restart();
  second = 40;
  run(300, [&] { add("n", 70); });
  restart(/*orderly=*/false);
  EXPECT_THAT(loads("n", 0, 40), ElementsAre(50, 50, std::nullopt, std::nullopt, 70));
  EXPECT_THAT(loads("n", 40, 299), Each(Optional(70)));
}

TEST_F(Lab, EveryFinenessGivesTheMeansOfWhatWasAdded) {
  std::vector<double> added;
  run(5 * hour, [&] {
    added.push_back(static_cast<double>(random() % 1000));
    add("n", static_cast<float>(added.back()));
  });
  restart();
  for (const auto& [length, step] : {std::pair{hour, 10L},
                                     {2 * hour, 20},
                                     {6 * hour + 2400, 60},
                                     {day, 240},
                                     {7 * day, 1800},
                                     {30 * day, 2 * hour}}) {
    const Chart found = chart("n", 0, length);
    ASSERT_EQ(found.step, step);
    const Values& values = found.series.at(0).values;
    ASSERT_LE(values.size(), 402U);
    for (std::size_t at = 0; at < values.size(); ++at) {
      const std::size_t first = at * step / 5;
      const std::size_t end = std::min(first + step / 5, added.size());
      ASSERT_EQ(values[at].has_value(), first < end);
      if (first >= end) continue;
      const double sum = std::accumulate(&added[first], added.data() + end, 0.0);
      ASSERT_NEAR(*values[at], sum / static_cast<double>(end - first), 1.5) << step << " " << at;
    }
  }
}

TEST_F(Lab, AShortJobIsThinnedWithAgeAndIsGoneAfterThirteenMonths) {
  run(30, [&] { add("short", 80); });
  for (const auto& [age, step] :
       {std::pair{day, 10L}, {3 * day, 60}, {30 * day, 600}, {365 * day, hour}}) {
    run(age - second, [&] { add("other", 1); }, 6 * hour);
    restart();
    EXPECT_EQ(chart("short", 0, 29).step, step);
    EXPECT_THAT(loads("short", 0, 29), AllOf(testing::Not(testing::IsEmpty()), Each(Optional(80))));
  }
  run(40 * day, [&] { add("other", 1); }, 6 * hour);
  EXPECT_TRUE(loads("short", 0, 29).empty());
}

TEST_F(Lab, TheFileStaysWithinItsLimitAndTheOldestAndFinestGoFirst) {
  limit = mib(4);
  run_noisy(day, 48);
  EXPECT_LE(largest, limit);
  EXPECT_GT(largest, mib(3));
  EXPECT_EQ(chart("n", second - hour, second).step, 10);
  EXPECT_THAT(loads("n", second - hour, second - 10), Each(testing::Ne(std::nullopt)));
  EXPECT_EQ(chart("n", 0, hour).step, 60);
  EXPECT_THAT(loads("n", 0, hour), Each(testing::Ne(std::nullopt)));
  EXPECT_EQ(loads("n", 0, hour).size(), 61U);
}

TEST_F(Lab, ALowerLimitShrinksTheFileEvenIfNotAnHourOfThePoolFits) {
  run_noisy(1800, 2500);
  ASSERT_GT(history->size_on_disk(), mib(6));
  limit = mib(4);
  run_noisy(10, 2500);
  largest = {};
  run_noisy(900, 2500);
  EXPECT_LE(largest, limit);
  EXPECT_TRUE(history->is_writing());
  EXPECT_FALSE(loads("n", 0, 600).empty());
}

TEST_F(Lab, ADamagedFileIsSetAsideAndHistoryBeginsAnew) {
  for (const std::size_t intact : {0, 4096 * 2}) {
    run(60, [&] { add("n", 10); });
    restart();
    std::string bytes = must(os::read_file(path));
    std::fill(bytes.begin() + static_cast<std::ptrdiff_t>(intact), bytes.end(), 'x');
    must(os::replace_file(path, bytes));
    run(120, [&] { add("n", 20); });
    restart();
    EXPECT_EQ(must(os::read_file(path + ".damaged")), bytes);
    EXPECT_EQ(loads("n", second - 120, second - 10), Values(12, 20));
  }
}

TEST_F(Lab, AFileOfALaterReleaseIsLeftAloneWhileTenMinutesAreKeptInMemory) {
  must(must(store::open_expendable(path))->run_script("PRAGMA user_version = 2"));
  const std::string before = must(os::read_file(path));
  run(hour, [&] { add("n", 10); });
  EXPECT_FALSE(history->is_writing());
  EXPECT_EQ(std::ranges::count(loads("n", 0, hour), 10), 60);
  EXPECT_EQ(must(os::read_file(path)), before);

  must(os::remove_tree(path));
  run(60, [&] { add("n", 10); });
  EXPECT_TRUE(history->is_writing());
}

TEST_F(Lab, AClockThatIsSetBackOverwritesAndDoesNoOtherHarm) {
  run(hour, [&] { add("n", 10); });
  second = 600;
  run(600, [&] { add("n", 20); });
  EXPECT_THAT(loads("n", 590, 600), ElementsAre(10, 20));
}

TEST_F(Lab, TheLatestLabelsAreChosenAndComeInTheOrderOfTheirNumbers) {
  for (const char* label : {"a/1", "b/10", "b/2"}) run(600, [&] { add("j", 1, label); });
  const Chart found = history->read({Of::node, {"j"}, epoch, epoch + second, 2}, now());
  ASSERT_EQ(found.series.size(), 2U);
  EXPECT_EQ(found.series[0].label, "b/2");
  EXPECT_EQ(found.series[1].label, "b/10");
}

}  // namespace
}  // namespace gpuyard::monitor
