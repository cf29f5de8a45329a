// Replies that stay open, and are pushed to when their job or its log changes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "api/workers.h"
#include "engine/engine.h"
#include "net/server.h"

namespace gpuyard::api {

struct Step {
  enum Then : std::uint8_t { go_on, sleep, finish };

  std::string chunk;
  Then then = sleep;
};

// A follower holds no thread while it sleeps, and at most one chunk for a slow client.
class Followers final : public engine::Observer {
 public:
  using Source = std::function<Result<Step>()>;

  explicit Followers(Workers& workers) : workers_(workers) {}

  // Calls `source` on a worker, never twice at once: now, after each poke, and every few seconds.
  // An error cuts the reply short.
  void follow(SubmissionId subject, std::shared_ptr<net::Reply> reply, net::Response head,
              Source source);
  void poke(SubmissionId subject);

  void committed(const control::Changes& changes) override;
  void tick(Time now) override;

 private:
  struct Follower;
  using Handle = std::shared_ptr<Follower>;

  void rouse(const Handle& follower);  // with the mutex held
  void pump(const Handle& follower);
  void carry_on(const Handle& follower, Step::Then then);

  Workers& workers_;
  std::mutex mutex_;
  std::map<SubmissionId, std::set<Handle>> followers_;
  int ticks_ = 0;
};

}  // namespace gpuyard::api
