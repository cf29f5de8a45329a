#include "agent/running_agent.h"

namespace gpuyard::agent {
namespace {

TEST_F(TheAgent, ThatObservesCarriesOutNoOrder) {
  connect_agent(joining() + Words{"--observe"});
  EXPECT_TRUE(server.state().inventory.observing);
  server.order({os::now(), 1s});
  const AttemptEnd end = run(job("touch ran"));
  EXPECT_EQ(end.how, Ending::declined);
  EXPECT_EQ(end.detail, "the node only observes");

  const NodeTime before = server.state().clock;
  ASSERT_TRUE(sees([&](State& state) { return state.clock > before + 2s; }));
  EXPECT_FALSE(server.state().burn_in);
  EXPECT_FALSE(os::exists(work / "ran"));
  EXPECT_TRUE(has_cleaned_up());
}

TEST_F(TheAgent, DoesNotObserveWhileItHasPartitionsToRemove) {
  ASSERT_TRUE(os::make_folders(folder.root));
  ASSERT_TRUE(os::replace_file(folder.root + "/partitions-nvidia.json", "[]"));
  start_agent(joining() + Words{"--observe"});
  EXPECT_EQ(exit_status(), 1);
  EXPECT_TRUE(says("lists cards that it has partitioned"));
}

}  // namespace
}  // namespace gpuyard::agent
