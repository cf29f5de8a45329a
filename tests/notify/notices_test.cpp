// Which changes of jobs reach an inbox.
#include <gmock/gmock.h>

#include "notify/notifier.h"
#include "notify/wording.h"
#include "os/system.h"
#include "support/hardware.h"
#include "support/scratch.h"

namespace gpuyard::notify {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Notices : public testing::Test {
 protected:
  static Job running(const std::shared_ptr<const Submission>& submission,
                     std::optional<int> index = {}) {
    const JobId id{submission->id, index};
    return {.id = id,
            .submission = submission,
            .state = JobState::running,
            .attempts = {{.id = {id}, .phase = Phase::running, .start = Time()}}};
  }

  static std::shared_ptr<Submission> submitted() {
    auto submission = std::make_shared<Submission>(Submission{.id = {7}, .user_number = 1});
    submission->spec.name = "j";
    submission->spec.team = default_name;
    return submission;
  }

  void save(const control::Changes& changes) {
    must(store->begin());
    must(store::save_notices(store->writer(), changes, Time()));
    must(store->writer().commit());
  }

  std::vector<std::string> summaries() {
    std::vector<std::string> all;
    const auto read = [](store::Database& reader) { return store::notices_after(reader, 0, 99); };
    for (const auto& notice : must(store->read(read)))
      all.push_back(summary_of(notice, Language::en));
    return all;
  }

  ScratchFolder folder;
  std::unique_ptr<store::Store> store = must(store::Store::open(folder / "pool.db"));
};

TEST_F(Notices, AnArraysElementsShareThemHoweverOftenTheyAreSaved) {
  const auto array = submitted();
  array->spec.array = 1000;
  control::Changes changes;
  for (int i = 0; i < 1000; ++i) changes.jobs[{array->id, i}] = running(array, i);
  save(changes);
  save(changes);
  for (auto& [_, job] : changes.jobs) {
    job.state = JobState::queued;
    job.attempts[0].phase = Phase::ended;
    job.attempts[0].outcome = Outcome::lost;
  }
  save(changes);
  save(changes);
  EXPECT_THAT(summaries(), ElementsAre("Array j (7) has begun its 1000 elements",
                                       HasSubstr("Job j[0] (7_0) was lost")));
}

TEST_F(Notices, AReplicaMakesNone) {
  const auto replica = submitted();
  replica->service = "qwen";
  control::Changes changes{.jobs = {{{replica->id}, running(replica)}}};
  save(changes);
  changes.jobs.begin()->second.state = JobState::failed;
  changes.completed = {replica->id};
  save(changes);
  EXPECT_THAT(summaries(), IsEmpty());
}

TEST_F(Notices, WithoutAPolicyAnIdleCardIsToldOfOnceAfterHalfAnHour) {
  engine::Engine engine(*store, small_catalog());
  must(engine.start({}));
  const Job job = running(submitted());
  must(engine.run([&](engine::Turn& turn) {
    turn.state.jobs[job.id] = job;
    return Status();
  }));
  const Time began = os::now();
  const reports::Holder holder{.job = job.id, .team = default_name, .idle_since = began};
  const census::Sighting node{.state = reports::NodeState::online,
                              .cards = {{.holders = {holder}}}};
  for (const Duration idle : {29min, 30min, 5 * 60min}) {
    Notifier restarted(engine, *store, folder / "", [] { return ""; });
    must(restarted.start());
    restarted.begin_round(began + idle);
    restarted.see(node);
    restarted.end_round();
    EXPECT_EQ(summaries().size(), idle < 30min ? 0 : 1);
  }
  EXPECT_THAT(summaries(), ElementsAre(HasSubstr("has left a card idle for 30m; cancel it")));
}

}  // namespace
}  // namespace gpuyard::notify
