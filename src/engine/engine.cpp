#include "engine/engine.h"

#include <algorithm>
#include <future>

#include "control/advance.h"
#include "control/nodes.h"
#include "os/system.h"
#include "store/state.h"

namespace gpuyard::engine {
namespace {

constexpr Duration tick_every = 1s;
constexpr Duration stall = 15s;  // a longer gap between turns was the server's own absence
constexpr Duration pause_after_failure = 200ms;
constexpr std::size_t max_waiting = 50'000;

}  // namespace

Engine::Engine(store::Store& store, const Catalog& builtin)
    : store_(store), builtin_(builtin), archive_(store.writer()) {}

Status Engine::start(std::vector<Observer*> observers) {
  observers_ = std::move(observers);
  TRY(load());
  thread_ = std::thread([this] { loop(); });
  return {};
}

void Engine::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Status Engine::run_and_wait(std::function<void(Turn&)> task) {
  const auto committed = std::make_shared<std::promise<Status>>();
  std::future<Status> outcome = committed->get_future();
  {
    const std::scoped_lock lock(mutex_);
    if (stopping_) return fail(Fault::unavailable, "the server is stopping");
    waiting_.push_back(
        {std::move(task), [committed](Status status) { committed->set_value(std::move(status)); }});
  }
  wake_.notify_one();
  return outcome.get();
}

void Engine::post(std::function<void(Turn&)> task) {
  {
    const std::scoped_lock lock(mutex_);
    if (!stopping_) waiting_.push_back({std::move(task)});
  }
  wake_.notify_one();
}

bool Engine::overloaded() const {
  const std::scoped_lock lock(mutex_);
  return waiting_.size() >= max_waiting;
}

std::shared_ptr<const Config> Engine::config() const {
  const std::scoped_lock lock(mutex_);
  return config_;
}

Status Engine::load() {
  state_.emplace(
      control::restore(TRY(store::load(store_.writer())), builtin_, archive_, os::now()));
  const std::scoped_lock lock(mutex_);
  config_ = state_->config;
  return {};
}

bool Engine::take_batch(std::vector<Work>& batch) {
  Duration patience = tick_every;
  if (const auto deadline = state_ ? control::next_deadline(*state_) : std::nullopt) {
    patience = std::min(patience, *deadline - os::now());
  }
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, patience, [&] { return stopping_ || !waiting_.empty(); });
  batch = std::exchange(waiting_, {});
  return !stopping_ || !batch.empty();
}

void Engine::loop() {
  Time last_turn = os::now();
  Duration last_tick = os::uptime();
  for (std::vector<Work> batch; take_batch(batch);) {
    const Time now = os::now();
    if (state_ && now - last_turn > stall) control::restart_timers(*state_, now);
    last_turn = now;

    const Status status = transact(batch, now);
    for (const Work& work : batch) {
      if (work.done) work.done(status);
    }
    if (!status) recover(status.error());
    if (os::uptime() - last_tick < tick_every) continue;
    last_tick = os::uptime();
    for (Observer* observer : observers_) observer->tick(now);
  }
}

Status Engine::transact(std::vector<Work>& batch, Time now) {
  if (!state_) TRY(load());
  TRY(store_.begin());
  Turn turn{*state_, store_.writer(), now};
  for (const Work& work : batch) work.run(turn);
  control::advance(turn.state, now);

  const control::Changes changes = control::take_changes(turn.state);
  TRY(store::save(turn.database, changes, now));
  TRY(turn.database.commit());
  if (!changes.settings.empty()) {
    const std::scoped_lock lock(mutex_);
    config_ = turn.state.config;
  }
  for (Observer* observer : observers_) observer->committed(changes);
  return {};
}

void Engine::recover(const Error& error) {
  os::log("a commit failed, so nothing of it took effect: {}", error);
  store_.writer().roll_back();
  state_.reset();
  for (Observer* observer : observers_) observer->reloaded();
  std::this_thread::sleep_for(pause_after_failure);
}

}  // namespace gpuyard::engine
