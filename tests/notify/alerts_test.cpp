// From what rounds see to what receivers are sent, in virtual time.
#include <gmock/gmock.h>

#include "notify/examine.h"
#include "notify/wording.h"
#include "support/hardware.h"

namespace gpuyard::notify {
namespace {

using courier::Fate;
using reports::NodeState;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Alerts : public testing::Test {
 protected:
  Alerts() { config.put(Receiver{.name = "hook"}); }

  census::Sighting& add_node(const std::string& name, int cards = 1) {
    census::Sighting& node = nodes[name] = {
        .name = name, .cluster = default_name, .state = NodeState::online, .last_heard = now};
    for (int i = 0; i < cards; ++i) {
      node.cards.push_back(
          {.device = {
               .uuid = text("{}-{}", name, i), .index = i, .health = Health::ok, .model = "T4"}});
    }
    return node;
  }

  static void afflict(reports::GpuRecord& card, std::optional<Finding> finding) {
    card.device.health = Health::ok;
    card.device.findings.clear();
    if (finding) note(card.device, *finding);
  }

  // Returns the subjects that reached a receiver.
  std::vector<std::string> pass(Duration time) {
    std::vector<std::string> subjects;
    for (const Time end = now + time; now < end; now += census_every) {
      Findings findings;
      for (const auto& [_, node] : nodes) examine(node, config, now, findings);
      outbox.configure(config.receivers, now);
      outbox.add_failing(findings);
      book.take(findings, now);
      outbox.post_alerts(silences, now);
      outbox.shed(now);
      for (const auto& [name, _] : config.receivers) {
        while (const auto letter = outbox.take(name, now)) {
          ++tries[name];
          outbox.settle(*letter, name == dead ? Delivery{Fate::failed, "down"} : Delivery(), now);
          if (name != dead) subjects.push_back(words_of(*letter, Language::en, {}).subject);
        }
      }
    }
    return subjects;
  }

  static constexpr Duration census_every = 5s;
  const Finding broken{Symptom::xid, Health::failed, "had Xid 79"};
  const Finding hot{Symptom::heat, Health::warning, "reached 90C"};
  Config config{small_catalog()};
  ByName<census::Sighting> nodes;
  std::vector<Silence> silences;
  AlertBook book;
  Outbox outbox{book};
  Time now = from_unix_seconds(1'800'000'000);
  std::string dead;
  ByName<int> tries;
};

TEST_F(Alerts, CardsThatFailOneAfterAnotherMakeOneMessage) {
  for (auto& card : add_node("a", 4).cards) {
    afflict(card, broken);
    EXPECT_THAT(pass(5s), IsEmpty());
  }
  EXPECT_THAT(pass(1h), ElementsAre("[gpuyard] Critical: Cards 0, 1, 2, 3 (T4) of node a have "
                                    "failed: each had Xid 79"));
}

TEST_F(Alerts, TheNodesBehindASwitchMakeOneMessageAndSoDoesTheirReturn) {
  for (int i = 0; i < 200; ++i) {
    census::Sighting& node = add_node(text("n{}", i));
    node.state = NodeState::offline;
    node.last_heard = now - i * 50ms;
  }
  EXPECT_THAT(pass(4min), IsEmpty());
  EXPECT_THAT(pass(3min),
              ElementsAre(HasSubstr("Critical: 200 nodes of cluster default are lost")));
  for (auto& [_, node] : nodes) node.state = NodeState::online;
  EXPECT_THAT(pass(2min), ElementsAre(HasSubstr("Cleared: 200 nodes")));
}

TEST_F(Alerts, NeitherTheServersAbsenceNorADrainLosesANodeOrClearsItsCards) {
  afflict(add_node("a").cards[0], broken);
  add_node("drained").draining = true;
  add_node("never seen").last_heard.reset();
  EXPECT_EQ(pass(1min).size(), 1);
  now += 24h;
  for (auto& [_, node] : nodes) {
    node.state = NodeState::offline;
    node.listening_since = now;
    afflict(node.cards[0], std::nullopt);
  }
  EXPECT_THAT(pass(4min), IsEmpty());
  EXPECT_THAT(pass(1h), ElementsAre("[gpuyard] Critical: Node a of cluster default is lost"));
  nodes.erase("a");
  EXPECT_THAT(pass(1min), ElementsAre("[gpuyard] 2 cleared"));
}

TEST_F(Alerts, ACardThatFlapsIsSoonHeldAsFailed) {
  auto& card = add_node("a").cards[0];
  std::size_t messages = 0;
  for (int i = 0; i < 50; ++i) {
    afflict(card, broken);
    messages += pass(1min).size();
    afflict(card, std::nullopt);
    messages += pass(1min).size();
  }
  EXPECT_EQ(messages, 3);
  EXPECT_THAT(pass(11min), ElementsAre(HasSubstr("Cleared")));
}

TEST_F(Alerts, AMomentOfHeatIsNothingAndAHotCardThatFailsHasNotCooled) {
  auto& card = add_node("a").cards[0];
  afflict(card, hot);
  pass(10s);
  afflict(card, std::nullopt);
  pass(1min);
  EXPECT_THAT(book.entries(), IsEmpty());
  afflict(card, hot);
  EXPECT_THAT(pass(1min), ElementsAre(HasSubstr("Warning: Card 0 (T4) of node a is hot")));
  afflict(card, broken);
  EXPECT_THAT(pass(1h), ElementsAre(HasSubstr("Critical: Card 0 (T4) of node a has failed")));
  afflict(card, std::nullopt);
  card.device.health = Health::unknown;
  EXPECT_THAT(pass(1h), IsEmpty());
}

TEST_F(Alerts, OfANodesProblemsOnlyAFullDiskIsOne) {
  add_node("a").problem = "its cards are measuring the network";
  add_node("b").problem = "the disk of /x\n@all is full; free some space on it";
  EXPECT_THAT(pass(1min), ElementsAre(HasSubstr("Node b has a full disk")));
}

TEST_F(Alerts, RemindersStopForASilenceButAnAlertmanagerIsKeptAlive) {
  config.put(Receiver{.name = "hook", .repeat = 1h});
  config.put(Receiver{.name = "am", .type = Medium::alertmanager});
  afflict(add_node("a").cards[0], broken);
  pass(150min);
  EXPECT_EQ(tries["hook"], 3);
  silences.push_back({.terms = {.node = "a"}});
  tries.clear();
  pass(150min);
  EXPECT_EQ(tries, (ByName<int>{{"am", 150}}));
}

TEST_F(Alerts, ADeadReceiverIsBackedOffAndToldOfAndHearsWhatStillFiresOnItsReturn) {
  config.put(Receiver{.name = dead = "mail"});
  afflict(add_node("a").cards[0], broken);
  EXPECT_THAT(pass(1h),
              ElementsAre(HasSubstr("has failed"), HasSubstr("Receiver mail keeps failing: down")));
  EXPECT_LT(tries["mail"], 20);
  pass(24h);
  EXPECT_EQ(outbox.trays().at("mail").standing.dropped, 1);
  dead.clear();
  EXPECT_THAT(pass(10min), ElementsAre(HasSubstr("has failed"), HasSubstr("Cleared: Receiver")));
}

TEST_F(Alerts, AFullOutboxGivesUpNoticesBeforeAlerts) {
  config.put(Receiver{
      .name = dead = "hook", .type = Medium::mail, .hears = {Topic::alerts, Topic::notices}});
  afflict(add_node("a").cards[0], broken);
  pass(1min);
  for (int user = 1; user <= 2100; ++user)
    outbox.post_notice({.user_number = user}, {.number = user, .email = "a@b"}, {}, now);
  outbox.shed(now);
  const Outbox::Tray& tray = outbox.trays().at("hook");
  EXPECT_EQ(tray.letters.size(), 2000);
  EXPECT_EQ(tray.standing.dropped, 101);
  EXPECT_EQ(tray.letters.begin()->second.topic(), Topic::alerts);
}

}  // namespace
}  // namespace gpuyard::notify
