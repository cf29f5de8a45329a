// Services' replicas in virtual time. The test plays the gateway.
#include "control/services.h"

#include <algorithm>

#include "base/text.h"
#include "control/nodes.h"
#include "control/settings.h"
#include "sim/lab.h"
#include "sim/seeds.h"

namespace gpuyard::sim {
namespace {

class Serving : public Lab {
 public:
  Serving() { control::put_settings(state, {user}, now); }

  void serve(Text fields, Text command = "serve") {
    apply("Service", "m", text("command: {}, gpus: 1, {}", command, fields));
    pass(0s);
  }

  const Deployment& deployment() const { return state.services.at("m").deployment; }

  // Replicas answer as soon as they run, and retired ones are idle, unless the test says otherwise.
  void pass(Duration time, std::optional<Traffic> traffic = {}) {
    const Time end = now + time;
    for (report(); now < end; report()) {
      run(1s);
      if (traffic) control::on_traffic(state, "m", *traffic, now);
      settle();
    }
  }

  // The nodes of those that take requests.
  std::string serving() const {
    std::multiset<std::string> nodes;
    for (const Replica& one : deployment().replicas) {
      if (one.healthy && !one.retired_at) nodes.insert(state.hosts().at(one.node).node.name);
    }
    return joined(nodes, " ");
  }

  std::set<std::string> mute;  // nodes
  bool busy = false;

 private:
  void report() {
    for (bool news = true; std::exchange(news, false) && state.services.contains("m"); settle()) {
      for (const Replica& one : std::vector(deployment().replicas)) {
        const sched::Host* host = one.attempt ? &state.hosts().at(one.node) : nullptr;
        const bool healthy = host != nullptr && host->presence != sched::Presence::offline &&
                             !mute.contains(host->node.name);
        const bool drained = one.retired_at && !busy;
        if (healthy == one.healthy && drained == one.drained) continue;
        control::on_replica_news(state, "m", {one.job, healthy, drained}, now);
        news = true;
      }
    }
  }
};

class Services : public testing::Test, protected Serving {};

TEST_F(Services, ReplicasKeepApartThoughPackingWouldJoinThem) {
  node("n", "gpus: 'T4:4', count: 3");
  serve("replicas: 4");
  EXPECT_EQ(serving(), "n-0 n-0 n-1 n-2");
  serve("replicas: 3");
  EXPECT_EQ(serving(), "n-0 n-1 n-2");
}

TEST_F(Services, TheFirstReplicaAvoidsAStrangersMachineThoughThatIsCheaper) {
  apply("Cluster", "default", "prices: {T4: 9}");
  apply("Cluster", "homes", "supply: pc, prices: {T4: 1}");
  team("default", "clusters: [default, homes]");
  node("pc", "gpus: 'T4:2', cluster: homes");
  node("n", "gpus: 'T4:2'");
  serve("replicas: 1");
  EXPECT_EQ(serving(), "n");
  serve("replicas: 2");
  EXPECT_EQ(serving(), "n pc");
}

TEST_F(Services, ALostNodesReplicaIsReplacedLongBeforeItsJobIsGivenUp) {
  node("n", "gpus: 'T4:1', count: 2");
  serve("replicas: 1");
  pass(1min);
  cut_off("n-0");
  pass(4s);
  EXPECT_EQ(serving(), "n-1");
  pass(10min);
  EXPECT_EQ(deployment().replicas.size(), 1);
  EXPECT_EQ(deployment().failures, 0);
}

TEST_F(Services, WithNoRoomForAnotherItIsUsedAgainWhenItsNodeIsBack) {
  node("n", "gpus: 'T4:1'");
  serve("replicas: 1");
  pass(1min);
  cut_off("n");
  pass(3min);
  reconnect("n");
  pass(1s);
  EXPECT_EQ(serving(), "n");
  EXPECT_EQ(launches.size(), 1);
  EXPECT_EQ(deployment().replicas.size(), 1);
}

TEST_F(Services, OneThatHangsGivesUpItsCardInTheEnd) {
  node("n", "gpus: 'T4:1'");
  serve("replicas: 1");
  mute = {"n"};
  pass(110s);
  EXPECT_EQ(launches.size(), 1);
  pass(20s);
  EXPECT_EQ(launches.size(), 2);
}

TEST_F(Services, ARestartOfTheServerReplacesNothing) {
  node("n", "gpus: 'T4:4'");
  serve("replicas: 2");
  pass(1min);
  restart_server();
  pass(5min);
  EXPECT_EQ(serving(), "n n");
  EXPECT_EQ(launches.size(), 2);
}

TEST_F(Services, AnEvictedReplicaIsReplacedAtOnceAndHasHalfItsGraceForItsRequests) {
  node("n", "gpus: 'A100-80G:1'");
  team("owner", "quota: {A100: 1}");
  serve("replicas: 1");
  node("spare", "gpus: 'T4:1'");
  busy = true;
  submit("claim", "team: owner, gpus: A100");
  pass(14s);
  EXPECT_EQ(serving(), "spare");
  EXPECT_EQ(state_of("claim"), "queued");
  pass(2s);
  EXPECT_EQ(story("claim"), "n 15s-");
}

TEST_F(Services, ItsTeamsTimeLimitIsMetByAReplacementAndNoGap) {
  node("n", "gpus: 'T4:2'");
  team("default", "max_time: 20m");
  serve("replicas: 1");
  for (int second = 0; second < 2000; ++second) {
    pass(1s);
    ASSERT_EQ(serving(), "n");
  }
  EXPECT_EQ(launches.size(), 3);
}

TEST_F(Services, AnUpdateWithNoCardToSpareGoesOneReplicaAtATime) {
  node("n", "gpus: 'T4:3'");
  serve("replicas: 3");
  serve("replicas: 3", "newer");
  for (int second = 0; second < 60; ++second) {
    pass(1s);
    ASSERT_GE(serving().size(), std::string("n n").size());
  }
  EXPECT_EQ(serving(), "n n n");
  EXPECT_EQ(std::ranges::count(deployment().replicas, 2, &Replica::revision), 3);
  EXPECT_FALSE(deployment().fallback);
}

TEST_F(Services, AnOldReplicaStaysIfItsRoomWouldBeOfNoUseToTheUpdate) {
  node("n", "gpus: 'T4:1'");
  serve("replicas: 1");
  node("big", "gpus: 'A100-80G:1'");
  submit("other", "gpus: A100");
  serve("replicas: 1, gpu_memory: 80G, ready_within: 5m");
  pass(4min);
  EXPECT_EQ(serving(), "n");
  pass(2min);
  EXPECT_MENTIONS(deployment().rolled_back.value_or(""), "found no room");
  EXPECT_EQ(launches.size(), 2);
}

TEST_F(Services, OneThatFellAsleepFailingIsTriedAgainForTheNextRequest) {
  node("n", "gpus: 'T4:1'");
  mute = {"n"};
  serve("replicas: {min: 0, max: 1}, ready_within: 5s");
  pass(1min, Traffic{1});
  EXPECT_TRUE(deployment().failing());
  pass(6min, Traffic{0});
  EXPECT_FALSE(deployment().failing());
  mute.clear();
  pass(1s, Traffic{1});
  EXPECT_EQ(serving(), "n");
}

TEST_F(Services, LatencyAboveItsTargetAddsOneReplicaAtATimeAndEaseTakesThemAway) {
  node("n", "gpus: 'T4:8'");
  serve("replicas: {min: 1, max: 4}, scaling: {p95: 1s, idle: 1m}");
  pass(20s, Traffic{.load = 10, .p95 = 2s});
  EXPECT_EQ(deployment().wanted, 2);
  pass(2min, Traffic{.load = 10, .p95 = 2s});
  EXPECT_EQ(deployment().wanted, 4);
  pass(5min, Traffic{.load = 10, .p95 = 900ms});
  EXPECT_EQ(deployment().wanted, 4);
  pass(70s, Traffic{.load = 10, .p95 = 100ms});
  EXPECT_EQ(deployment().wanted, 3);
}

TEST_F(Services, OneSlowRequestAtATimeCallsForNoMoreReplicas) {
  node("n", "gpus: 'T4:8'");
  serve("replicas: {min: 1, max: 4}, scaling: {p99: 1s}");
  pass(5min, Traffic{.load = 1, .p99 = 9s});
  EXPECT_EQ(deployment().wanted, 1);
}

TEST_F(Services, ALullShorterThanIdleCostsNoReplica) {
  node("n", "gpus: 'T4:8'");
  serve("replicas: {min: 0, max: 8}, scaling: {queue: 4}");
  for (int round = 0; round < 3; ++round) {
    pass(1s, Traffic{9});
    pass(4min, Traffic{0});
    EXPECT_EQ(deployment().wanted, 3);
  }
  pass(2min, Traffic{0});
  EXPECT_TRUE(deployment().replicas.empty());
}

TEST_F(Services, WhatItNeedsCannotBeDeletedWhileItSleeps) {
  node("n", "gpus: 'T4:1'");
  apply("Secret", "hf", "env: {A: b}");
  serve("replicas: {min: 0, max: 1}, secrets: [hf]");
  EXPECT_MENTIONS(control::erase_setting(state, Kind::secret, "default/hf", now).error().message,
                  "Service m needs it");
}

class Upheaval : public Serving, Dice {
 public:
  using Dice::Dice;

  void shake() {
    const std::string name = text("n-{}", below(4));
    const bool offline = host(name).presence == sched::Presence::offline;
    switch (below(9)) {
      case 0: offline ? reconnect(name) : cut_off(name); break;
      case 1: control::drain_node(state, host(name).node.id, {}, one_in(2), now); break;
      case 2: control::resume_node(state, host(name).node.id, now); break;
      case 3: serve(text("replicas: {}, ready_within: 1m", below(5)), text("v{}", below(3))); break;
      case 4:
        if (mute.erase(name) == 0) mute.insert(name);
        break;
      case 5: busy = !busy; break;
      case 6: restart_server(); break;
      case 7: submit(text("claim-{}", ++claims_), "team: owner, gpus: 2", "1m"); break;
      default: machine(name).crash(now); reconnect(name);
    }
    settle();
    pass(1s * below(40));
  }

  void heal() {
    mute.clear();
    busy = false;
    for (const char* name : {"n-0", "n-1", "n-2", "n-3"}) {
      control::resume_node(state, host(name).node.id, now);
      reconnect(name);
    }
    pass(15min);
  }

 private:
  int claims_ = 0;
};

TEST(SeededServices, WhateverHasHappenedTheWantedReplicasOfOneRevisionAreLeft) {
  for (const std::int64_t seed : seeds(5, 200)) {
    SCOPED_TRACE(text("GPUYARD_TEST_SEED={}", seed));
    Upheaval pool(seed);
    pool.node("n", "gpus: 'T4:2', count: 4");
    pool.team("owner", "quota: {T4: 4}");
    pool.serve("replicas: 3");
    for (int step = 0; step < 60; ++step) pool.shake();
    pool.heal();
    const Deployment& left = pool.deployment();
    ASSERT_EQ(std::ssize(left.replicas), left.wanted);
    ASSERT_EQ(std::ssize(pool.state.jobs), left.wanted);
    ASSERT_EQ(left.revision.recipe, pool.state.config->services.at("m").recipe);
    for (const Replica& one : left.replicas)
      ASSERT_TRUE(one.healthy && one.revision == left.revision.number);
  }
}

}  // namespace
}  // namespace gpuyard::sim
