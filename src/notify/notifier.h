// Raises alerts from what each round sees, and sends them and users' notices to the receivers.
//
// The engine's thread only sets a flag here. A receiver has a thread of its own while it has
// something due, so one that hangs delays no other, and an idle server has none.
#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "census/rounds.h"
#include "notify/archive.h"

namespace gpuyard::notify {

class Notifier final : public census::Watcher, public engine::Observer {
 public:
  Notifier(engine::Engine& engine, store::Store& store, std::string data_folder,
           std::function<std::string()> public_url);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier() override { stop(); }

  // After the engine has started, and before the rounds do.
  Status start();
  // After the rounds have stopped, and before the engine does. What is being sent gets a moment.
  void stop();

  void committed(const control::Changes& changes) override;
  void begin_round(Time now) override;
  void see(const census::Sighting& node) override;
  void end_round() override;

  // For any thread but the engine's.
  std::vector<Alert> alerts_before(std::int64_t id, bool with_cleared, std::int64_t limit) const;
  std::vector<ReceiverRecord> receivers() const;
  TestResult test(const std::string& receiver);  // waits for the receiver's answer

 private:
  struct Round {
    Time now;
    std::shared_ptr<const Config> config;
    Findings findings;
    std::map<JobId, Time> idlers;
  };

  void conclude(Round round);
  void tell_idlers(std::map<JobId, Time> idlers);
  Status collect_notices(Time now);
  Status post_alerts(Time now);
  void save();
  void start_senders(const Config& config);
  void send_all_due(const std::string& receiver);

  engine::Engine& engine_;
  store::Store& store_;
  std::string data_folder_;
  std::function<std::string()> public_url_;
  std::atomic<bool> new_notices_ = true;  // there may be
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> abandon_ = false;

  // For the rounds' thread.
  std::optional<Round> round_;
  std::map<JobId, Time> told_idlers_;
  ByName<std::future<void>> senders_;

  mutable std::mutex mutex_;  // never held while waiting for anything
  Memory memory_;
  std::set<std::int64_t> grown_inboxes_;

  std::mutex save_mutex_;  // keeps the saves in order; it is taken before the other
  Rows unsaved_;
  Duration next_save_{};  // of os::uptime()
};

}  // namespace gpuyard::notify
