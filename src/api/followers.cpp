#include "api/followers.h"

namespace gpuyard::api {
namespace {

constexpr int ticks_between_rounds = 10;

}  // namespace

struct Followers::Follower {
  SubmissionId subject;
  std::shared_ptr<net::Reply> reply;
  Source source;
  bool busy = false;   // a call of `source`, or its chunk, is under way
  bool poked = false;  // since that call began
};

void Followers::follow(SubmissionId subject, std::shared_ptr<net::Reply> reply, net::Response head,
                       Source source) {
  const auto follower =
      std::make_shared<Follower>(Follower{subject, std::move(reply), std::move(source), true});
  {
    const std::scoped_lock lock(mutex_);
    followers_[subject].insert(follower);
  }
  follower->reply->begin(std::move(head), [this, weak = std::weak_ptr(follower)] {
    if (const Handle gone = weak.lock()) carry_on(gone, Step::finish);
  });
  pump(follower);
}

void Followers::rouse(const Handle& follower) {
  follower->poked = follower->busy;
  if (!std::exchange(follower->busy, true)) workers_.post([this, follower] { pump(follower); });
}

void Followers::pump(const Handle& follower) {
  Result<Step> step = follower->source();
  if (!step) return carry_on(follower, Step::finish);
  const auto then = [this, weak = std::weak_ptr(follower), next = step->then] {
    const Handle still = weak.lock();
    if (still && next == Step::finish) still->reply->finish();
    if (still) carry_on(still, next);
  };
  if (step->chunk.empty()) return then();
  follower->reply->write(std::move(step->chunk), then);
}

void Followers::carry_on(const Handle& follower, Step::Then then) {
  const std::scoped_lock lock(mutex_);
  const auto group = followers_.find(follower->subject);
  if (group == followers_.end() || !group->second.contains(follower)) return;
  if (then == Step::finish) {
    group->second.erase(follower);
    if (group->second.empty()) followers_.erase(group);
    return;
  }
  follower->busy = false;
  if (then == Step::go_on || follower->poked) rouse(follower);
}

void Followers::poke(SubmissionId subject) {
  const std::scoped_lock lock(mutex_);
  const auto group = followers_.find(subject);
  if (group == followers_.end()) return;
  for (const Handle& follower : group->second) rouse(follower);
}

void Followers::committed(const control::Changes& changes) {
  SubmissionId last;
  for (const auto& [id, _] : changes.jobs) {
    if (std::exchange(last, id.submission) != id.submission) poke(last);
  }
}

void Followers::tick(Time /*now*/) {
  if (++ticks_ % ticks_between_rounds != 0) return;
  const std::scoped_lock lock(mutex_);
  for (const auto& [_, group] : followers_) {
    for (const Handle& follower : group) rouse(follower);
  }
}

}  // namespace gpuyard::api
