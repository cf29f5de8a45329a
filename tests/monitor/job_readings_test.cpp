#include "monitor/job_readings.h"

#include <gtest/gtest.h>

#include <cmath>

namespace gpuyard::monitor {
namespace {

CardProcess process_of(int job, std::int64_t used_mib) {
  return {.used_mib = used_mib, .attempt = AttemptId{{{job}}}};
}

class OneCard : public testing::Test {
 protected:
  void hold(const std::vector<int>& jobs, std::optional<std::int64_t> slice_mib = {}) {
    card.holders.clear();
    for (const int job : jobs) card.holders.push_back({.job = {{job}}, .slice_mib = slice_mib});
  }

  // What each job is credited with.
  std::map<int, CardValues> round() {
    node.last_heard = now + 2s;
    now += 5s;
    std::map<int, CardValues> credited;
    jobs.see(node, card, now, [&](const JobId& job, const CardValues& values) {
      credited[static_cast<int>(job.submission.number)] = values;
    });
    jobs.end_round(now);
    return credited;
  }

  JobReadings jobs;
  census::Sighting node;
  reports::GpuRecord card{.device = {.readings = {.used_mib = 9000, .utilization_percent = 90}}};
  Readings& readings = card.device.readings;
  Time now;
};

TEST_F(OneCard, ASuccessorGetsNothingUntilTheCardHasBeenReadAgain) {
  hold({1});
  EXPECT_EQ(round().at(1)[0], 90);
  hold({});
  round();
  hold({2});
  readings.utilization_percent = 91;  // taken before the first job ended, but late to arrive
  for (int rounds = 0; rounds < 10; ++rounds) EXPECT_TRUE(round().empty());
  readings.utilization_percent = 20;
  EXPECT_EQ(round().at(2)[0], 20);
}

TEST_F(OneCard, ReadingsThatNeverChangeAreBelievedAfterTwoMinutes) {
  hold({1});
  round();
  hold({2});
  for (int rounds = 0; rounds < 25; ++rounds) EXPECT_TRUE(round().empty());
  EXPECT_EQ(round().at(2)[0], 90);
}

TEST_F(OneCard, ProcessesSettleItAtOnceEvenIfNoRoundSawThePredecessor) {
  hold({2});
  readings.processes = {{process_of(1, 9000)}};
  EXPECT_TRUE(round().empty());
  hold({3});
  readings.processes = {{process_of(3, 100)}};
  EXPECT_EQ(round().size(), 1U);
}

TEST_F(OneCard, ASliceHasTheMemoryOfItsOwnProcessesOrNone) {
  hold({1, 2, 3}, 4000);
  EXPECT_TRUE(std::isnan(round().at(1)[1]));
  readings.processes = {{process_of(1, 100), process_of(2, 3000), process_of(1, 20)}};
  const auto credited = round();
  EXPECT_EQ(credited.at(1)[1], 120);
  EXPECT_EQ(credited.at(2)[1], 3000);
  EXPECT_EQ(credited.at(3)[1], 0);

  hold({1, 3}, 4000);
  readings.processes = {{process_of(1, 100), {.used_mib = 50}}};
  EXPECT_TRUE(std::isnan(round().at(3)[1])) << "the unknown process may be its own";
}

}  // namespace
}  // namespace gpuyard::monitor
