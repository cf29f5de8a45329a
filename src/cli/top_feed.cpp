#include "cli/top_feed.h"

#include "os/system.h"

namespace gpuyard::cli::top {
namespace {

// So that watching a large pool takes only a small share of its server.
constexpr int rest_for_each_unit_of_work = 4;
constexpr Duration longest_rest = 10s;

Result<std::string> queue_json(Session& session) {
  return session.get(api_path({"job-lines"}), {{"state", "queued"}, {"limit", "200"}});
}

}  // namespace

Result<Snapshot> fetch(Session& session) {
  Snapshot pool;
  pool.status = TRY(codec::from_json<api::PoolStatus>(TRY(session.get(api_path({"status"})))));
  pool.cards = TRY(session.records<reports::GpuRecord>(api_path({"gpus"})));
  pool.teams = TRY(session.records<reports::TeamRecord>(api_path({"teams"})));
  pool.queue = TRY(codec::from_json<std::vector<reports::JobLine>>(TRY(queue_json(session))));
  return pool;
}

Result<std::string> fetch_json(Session& session) {
  codec::JsonWriter out;
  out.open('{').key("status").literal(TRY(session.get(api_path({"status"}))));
  for (const std::string_view list : {"gpus", "teams"})
    out.key(list).literal(TRY(session.list(api_path({list}))));
  return out.key("queue").literal(TRY(queue_json(session))).close('}').take();
}

Feed::Feed(Session session, Duration every, os::Doorbell doorbell)
    : session_(std::move(session)),
      every_(every),
      doorbell_(std::move(doorbell)),
      thread_([this] { run(); }) {}

Feed::~Feed() {
  stop();
  thread_.join();
}

void Feed::run() {
  session_.set_patience({});  // else it would wait for the server, and say so across the screen
  std::unique_lock lock(mutex_);
  for (Duration rest = every_; !wake_.wait_for(lock, rest, [this] { return stopping_; });) {
    asked_at_ = os::uptime();
    lock.unlock();
    Result<Snapshot> news = fetch(session_);
    lock.lock();
    const Duration took = os::uptime() - *std::exchange(asked_at_, {});
    rest = std::max(every_, std::min(rest_for_each_unit_of_work * took, longest_rest));
    news_ = std::move(news);
    doorbell_.ring();
  }
}

std::optional<Result<Snapshot>> Feed::take() {
  doorbell_.clear();
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

Duration Feed::waiting_for() {
  const std::scoped_lock lock(mutex_);
  return asked_at_ ? os::uptime() - *asked_at_ : Duration{};
}

bool Feed::stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
  return !asked_at_;
}

}  // namespace gpuyard::cli::top
