// What `top` shows, fetched again and again on a thread of its own, so that keys never wait.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "api/messages.h"
#include "cli/session.h"
#include "os/events.h"
#include "reports/job_records.h"
#include "reports/node_records.h"
#include "reports/team_records.h"

namespace gpuyard::cli::top {

struct Snapshot {
  api::PoolStatus status;
  std::vector<reports::GpuRecord> cards;
  std::vector<reports::TeamRecord> teams;
  std::vector<reports::JobLine> queue;  // the first 200 that the caller may see
};

Result<Snapshot> fetch(Session& session);
Result<std::string> fetch_json(Session& session);  // the same, in the server's own words

class Feed {
 public:
  Feed(Session session, Duration every, os::Doorbell doorbell);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();  // waits for a request that is under way

  int fd() const { return doorbell_.fd(); }  // readable when there is something to take
  std::optional<Result<Snapshot>> take();
  // How long the server has been working on the present round of requests.
  Duration waiting_for();
  // False if a request is under way, which may take half a minute to give up.
  bool stop();

 private:
  void run();

  Session session_;
  const Duration every_;
  const os::Doorbell doorbell_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Result<Snapshot>> news_;
  std::optional<Duration> asked_at_;  // by os::uptime
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gpuyard::cli::top
