#include "gateway/turns.h"

#include <gtest/gtest.h>

namespace gpuyard::gateway {
namespace {

TEST(Turns, ATeamWithManySlowTasksLeavesRoomForTheOthers) {
  std::string begun;
  Turns turns([&](const Turns::Task& task) {
    task();
    return true;
  });
  int taken = 0;
  for (int i = 0; i < 300; ++i) taken += int{turns.add("a", [&] { begun += 'a'; })};
  turns.add("b", [&] { begun += 'b'; });
  EXPECT_EQ(taken, 4 + 256);
  EXPECT_EQ(begun, "aaaab");
  turns.done("a");
  EXPECT_EQ(begun, "aaaaba");
}

}  // namespace
}  // namespace gpuyard::gateway
