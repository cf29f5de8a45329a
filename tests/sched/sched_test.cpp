// Where demands go, why they do not, and in which order.
#include <random>

#include "model/job.h"
#include "sched/explain.h"
#include "sched/queue.h"
#include "support/hardware.h"

namespace gpuyard::sched {
namespace {

Demand wanting(std::string_view cards, JobSpec spec = {}) {
  spec.team = default_name;
  spec.gpus = gpus(cards);
  spec.grace = 30s;
  return demand_of({.spec = spec});
}

class Sched : public testing::Test {
 protected:
  Host& add(const std::string& name, std::vector<std::string> cards) {
    const NodeId id{std::ssize(hosts) + 1};
    const Node node{id, name, default_name, "", machine_with(name, std::move(cards))};
    Host& host = hosts.emplace(id, node).first->second;
    host.presence = Presence::online;
    return host;
  }

  View view() const { return {config, hosts, Time{}}; }

  // "a: 0 1", or the reason that it goes nowhere.
  std::string where(const Demand& demand) const {
    const Explanation explanation = explain(view(), demand);
    if (!explanation.placement) return summary(explanation);
    std::string out = explanation.placement->member.node + ":";
    for (const Holding& card : explanation.placement->member.devices)
      out += text(" {}", card.index);
    return out;
  }

  std::optional<Grant> grant_next() {
    auto grant = queue.next(view());
    if (!grant) return grant;
    hosts.at(grant->placement.member.node_id).take({grant->job}, grant->placement.member);
    queue.remove(grant->job);
    return grant;
  }

  Config config{small_catalog()};
  Hosts hosts;
  Queue queue;
};

TEST_F(Sched, AJobNeverGetsUnlikeCards) {
  add("a", {"A100-40G:1", "A100-80G:2", "T4:1"});
  EXPECT_EQ(where(wanting("2")), "a: 1 2");
  EXPECT_EQ(where(wanting("A100:3")), "no node can run it: a has 1 A100-40G, not 3");
  EXPECT_FALSE(could_ever_run(view(), wanting("3")));
}

TEST_F(Sched, TheSmallestCardThatIsLargeEnoughIsTaken) {
  add("large", {"A100-80G:1"});
  add("medium", {"A100-40G:1"});
  add("small", {"T4:1"});
  EXPECT_EQ(where(wanting("1")), "small: 0");
  EXPECT_EQ(where(wanting("1", {.gpu_memory = gib(17)})), "medium: 0");
  EXPECT_EQ(where(wanting("1", {.gpu_memory = gib(80)})), "large: 0");
  EXPECT_FALSE(could_ever_run(view(), wanting("1", {.gpu_memory = gib(81)})));
}

TEST_F(Sched, SmallJobsLeaveLargeSetsOfCardsWhole) {
  add("eight", {"T4:8"});
  add("two", {"T4:2"});
  add("none", {});
  EXPECT_EQ(where(wanting("1")), "two: 0");
  EXPECT_EQ(where(wanting("0")), "none:");
}

TEST_F(Sched, OnlyANameOrRuntimeAnyLeadsToAnotherRuntime) {
  config.pool.default_runtime = Runtime::cuda;
  add("a", {"910B-64G:1"});
  EXPECT_MENTIONS(where(wanting("1")), "runs cann, not cuda (`runtime: any` allows it)");
  EXPECT_EQ(where(wanting("ascend")), "a: 0");
  EXPECT_EQ(where(wanting("1", {.runtime = Runtime::any})), "a: 0");
}

TEST_F(Sched, ProcessorsAndMemoryFollowTheShareOfTheCards) {
  add("a", {"T4:3"});
  const Member third = place(view(), wanting("1"))->member;
  EXPECT_EQ(third.cpus, whole_cpus(21));
  EXPECT_EQ(third.memory, mib(174'762));
  const Member plain = place(view(), wanting("0"))->member;
  EXPECT_EQ(plain.cpus, whole_cpus(1));
  EXPECT_EQ(plain.memory, gib(2));
}

TEST_F(Sched, FailedAndPartitionedCardsAreNotGivenOut) {
  Host& host = add("a", {"T4:3"});
  host.node.inventory.devices[0].health = Health::failed;
  host.node.inventory.devices[1].partitioned = true;
  host.regroup();
  EXPECT_EQ(where(wanting("1")), "a: 2");
  EXPECT_FALSE(place(view(), wanting("2")));
}

TEST_F(Sched, AnOfflineNodeAndAnEmptyPoolAreWorthWaitingFor) {
  EXPECT_TRUE(could_ever_run(view(), wanting("8")));
  add("a", {"T4:1"}).presence = Presence::offline;
  EXPECT_EQ(where(wanting("1")), "waiting: a is offline");
  EXPECT_TRUE(could_ever_run(view(), wanting("1")));
}

TEST_F(Sched, ADrainWithADeadlineAdmitsWhatEndsInTimeWithItsGrace) {
  add("a", {}).node.drain = Drain{.by = Time(1h)};
  EXPECT_EQ(where(wanting("0", {.time = 1h - 30s})), "a:");
  EXPECT_MENTIONS(where(wanting("0", {.time = 1h})), "is draining");
  EXPECT_MENTIONS(where(wanting("0")), "is draining");
}

TEST_F(Sched, ANodeDecidesWhoseJobsItRuns) {
  AccountRule& rule = add("a", {}).node.inventory.accounts;
  Demand demand = wanting("0");
  demand.unix_account = "root";
  EXPECT_MENTIONS(where(demand), "no jobs as root");
  rule.root = true;
  EXPECT_EQ(where(demand), "a:");
  rule.only = "li";
  EXPECT_MENTIONS(where(demand), "only for the Unix account li");
}

TEST_F(Sched, MissesComeNearestFirstWithLikeNodesTogether) {
  add("other", {"T4:8"});
  for (const char* name : {"a", "b", "c", "d"}) add(name, {"A100-80G:2"});
  EXPECT_EQ(where(wanting("A100:4")),
            "no node can run it: each of a, b, c and 1 more has 2 A100-80G, not 4; "
            "other has T4, not A100");
}

// The model tries every waiting job on every node, in order of submission.
TEST_F(Sched, TheQueueGrantsWhatTryingEverythingWould) {
  add("a", {"A100-80G:4"});
  add("b", {"A100-40G:2", "T4:2"});
  const std::array demands = {wanting("1"), wanting("2"), wanting("T4"), wanting("A100:4")};
  std::mt19937 random(1);
  std::map<JobId, Demand> waiting;
  std::vector<Grant> running;
  int granted = 0;
  for (int round = 0; round < 2000; ++round) {
    for (int events = 1 + random() % 3; events > 0; --events) {
      const JobId id{{static_cast<std::int64_t>(random() % 40)}, round};
      const auto choice = random() % 5;
      if (choice < 2 && waiting.emplace(id, demands.at(random() % demands.size())).second) {
        queue.add(id, waiting.at(id));
      } else if (choice == 2 && !waiting.empty()) {
        queue.remove(waiting.extract(waiting.begin()).key());
      } else if (!running.empty()) {
        std::swap(running[random() % running.size()], running.back());
        const Member& member = running.back().placement.member;
        hosts.at(member.node_id).release({running.back().job}, member);
        queue.node_changed(member.node_id);
        running.pop_back();
      }
    }
    for (const auto& [id, demand] : std::map(waiting)) {
      const auto expected = place(view(), demand);
      if (!expected) continue;
      running.push_back(grant_next().value());
      ASSERT_EQ(to_text(running.back().job), to_text(id));
      ASSERT_TRUE(running.back().placement.member == expected->member);
      waiting.erase(id);
      ++granted;
    }
    ASSERT_FALSE(grant_next());
  }
  EXPECT_GT(granted, 500);
}

}  // namespace
}  // namespace gpuyard::sched
