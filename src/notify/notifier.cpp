#include "notify/notifier.h"

#include <algorithm>

#include "notify/delivery.h"
#include "notify/examine.h"
#include "os/file.h"
#include "os/system.h"

namespace gpuyard::notify {
namespace {

constexpr std::int64_t notices_in_a_page = 1000;
constexpr int pages_in_a_round = 50;  // the rest wait for the next
constexpr Duration patience_at_stop = 3s;
// Each commit that fails makes the engine load the pool again.
constexpr Duration pause_after_failed_save = 1min;

struct Page {
  std::vector<store::Notice> notices;
  std::map<std::int64_t, store::Preferences> preferences;  // of their owners
};

Result<Page> page_after(store::Database& database, std::int64_t id) {
  Page page{TRY(store::notices_after(database, id, notices_in_a_page))};
  for (const store::Notice& notice : page.notices) {
    const auto [own, fresh] = page.preferences.try_emplace(notice.user_number);
    if (fresh) own->second = TRY(store::preferences_of(database, notice.user_number));
  }
  return page;
}

}  // namespace

Notifier::Notifier(engine::Engine& engine, store::Store& store, std::string data_folder,
                   std::function<std::string()> public_url)
    : engine_(engine),
      store_(store),
      data_folder_(std::move(data_folder)),
      public_url_(std::move(public_url)) {}

Status Notifier::start() {
  return engine_.run([this](engine::Turn& turn) -> Status {
    TRY(load(turn.database, memory_));
    new_notices_ = !TRY(store::notices_after(turn.database, memory_.last_notice, 1)).empty();
    return {};
  });
}

void Notifier::stop() {
  stopping_ = true;
  const auto deadline = std::chrono::steady_clock::now() + patience_at_stop;
  for (const auto& [_, sender] : senders_) sender.wait_until(deadline);
  abandon_ = true;
  senders_.clear();
  next_save_ = {};
  save();
}

void Notifier::committed(const control::Changes& changes) {
  if (!changes.jobs.empty()) new_notices_ = true;
}

void Notifier::begin_round(Time now) {
  // The last walk failed. That may be the full disk, of which admins must hear all the more.
  if (round_) conclude({now, engine_.config(), {.all_dark = true}, told_idlers_});
  round_ = {now, engine_.config()};
}

void Notifier::see(const census::Sighting& node) {
  examine(node, *round_->config, round_->now, round_->findings);
  find_idlers(node, *round_->config, round_->now, round_->idlers);
}

void Notifier::end_round() {
  conclude(*std::exchange(round_, std::nullopt));
}

void Notifier::conclude(Round round) {
  if (os::nearly_full(data_folder_)) round.findings.present.push_back({AlertKind::disk_full});
  {
    const std::scoped_lock lock(mutex_);
    memory_.outbox.configure(round.config->receivers, round.now);
    memory_.outbox.add_failing(round.findings);
    memory_.book.take(round.findings, round.now);
  }
  tell_idlers(std::move(round.idlers));
  if (const Status posted = post_alerts(round.now); !posted)
    os::log("cannot read the silences, so alerts wait: {}", posted.error());
  if (const Status collected = collect_notices(round.now); !collected) {
    os::log("cannot read the notices, so they wait: {}", collected.error());
    new_notices_ = true;
  }
  {
    const std::scoped_lock lock(mutex_);
    memory_.outbox.shed(round.now);
  }
  save();
  start_senders(*round.config);
}

void Notifier::tell_idlers(std::map<JobId, Time> idlers) {
  std::vector<JobId> fresh;
  for (const auto& [job, _] : idlers) {
    if (!told_idlers_.contains(job)) fresh.push_back(job);
  }
  const auto tell = [&](engine::Turn& turn) -> Status {
    for (const JobId& id : fresh) {
      const auto job = turn.state.jobs.find(id);
      if (job == turn.state.jobs.end() || job->second.state != JobState::running) continue;
      TRY(store::note_idleness(turn.database, job->second, {idle_by_default}, turn.now));
    }
    return {};
  };
  if (!fresh.empty()) {
    if (!engine_.run(tell)) return;
    new_notices_ = true;
  }
  told_idlers_ = std::move(idlers);
}

Status Notifier::post_alerts(Time now) {
  std::unique_lock lock(mutex_);
  const bool any = !memory_.book.entries().empty() && !memory_.outbox.trays().empty();
  lock.unlock();
  std::vector<Silence> silences;
  if (any) silences = TRY(store_.read([&](auto& database) { return silences_at(database, now); }));
  lock.lock();
  memory_.outbox.post_alerts(silences, now);
  return {};
}

Status Notifier::collect_notices(Time now) {
  for (int pages = 0; pages < pages_in_a_round && new_notices_.exchange(false); ++pages) {
    // Only this thread changes last_notice.
    const Page page =
        TRY(store_.read([&](auto& database) { return page_after(database, memory_.last_notice); }));
    if (std::ssize(page.notices) == notices_in_a_page) new_notices_ = true;
    const auto config = engine_.config();  // no older than the notices, so it has their owners
    const std::scoped_lock lock(mutex_);
    for (const store::Notice& notice : page.notices) {
      const auto owner = config->users.find(notice.user);
      if (owner != config->users.end() && owner->second.number == notice.user_number)
        memory_.outbox.post_notice(notice, owner->second, page.preferences.at(notice.user_number),
                                   now);
      grown_inboxes_.insert(notice.user_number);
      memory_.last_notice = notice.id;
      memory_.last_notice_changed = true;
    }
  }
  return {};
}

// If the commit fails, the engine logs why, and the rows go with a later one.
void Notifier::save() {
  const std::scoped_lock in_order(save_mutex_);
  if (os::uptime() < next_save_) return;
  std::unique_lock lock(mutex_);
  take_changes(memory_, unsaved_);
  if (unsaved_.empty()) return;
  const std::set<std::int64_t> inboxes = std::exchange(grown_inboxes_, {});
  const std::int64_t last_notice = memory_.last_notice;
  lock.unlock();
  const Status saved = engine_.run([&](engine::Turn& turn) -> Status {
    for (const std::int64_t user : inboxes)
      TRY(store::trim_inbox(turn.database, user, last_notice));
    return notify::save(turn.database, unsaved_);
  });
  if (saved) unsaved_.clear();
  if (!saved) next_save_ = os::uptime() + pause_after_failed_save;
}

void Notifier::start_senders(const Config& config) {
  std::erase_if(senders_, [](const auto& sender) {
    return sender.second.wait_for(0s) == std::future_status::ready;
  });
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : config.receivers) {
    const std::string& name = entry.first;
    if (senders_.contains(name) || !memory_.outbox.has_due(name, os::now())) continue;
    senders_[name] = std::async(std::launch::async, [this, name] { send_all_due(name); });
  }
}

void Notifier::send_all_due(const std::string& receiver) {
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    const auto letter = memory_.outbox.take(receiver, os::now());
    lock.unlock();
    if (!letter) return;
    const Delivery delivery = deliver(*letter, *engine_.config(), public_url_(), abandon_);
    const bool sent = delivery.fate == courier::Fate::sent;
    if (!sent && abandon_) return;  // through no fault of the receiver's
    if (!sent) os::log("cannot send to receiver {}: {}", receiver, delivery.error);
    lock.lock();
    memory_.outbox.settle(*letter, delivery, os::now());
    lock.unlock();
    save();
  }
}

std::vector<Alert> Notifier::alerts_before(std::int64_t id, bool with_cleared,
                                           std::int64_t limit) const {
  const std::scoped_lock lock(mutex_);
  const auto& entries = memory_.book.entries();
  std::vector<Alert> alerts;
  for (auto at = std::make_reverse_iterator(entries.lower_bound(id));
       at != entries.rend() && std::ssize(alerts) < limit; ++at) {
    if (with_cleared || !at->second.alert.cleared_at) alerts.push_back(at->second.alert);
  }
  return alerts;
}

std::vector<ReceiverRecord> Notifier::receivers() const {
  const auto config = engine_.config();
  const std::scoped_lock lock(mutex_);
  std::vector<ReceiverRecord> records;
  for (const auto& [name, receiver] : config->receivers) {
    records.push_back({name, receiver.type, receiver.hears});
    const auto tray = memory_.outbox.trays().find(name);
    if (tray == memory_.outbox.trays().end()) continue;
    records.back().waiting = std::ssize(tray->second.letters);
    records.back().standing = tray->second.standing;
  }
  return records;
}

TestResult Notifier::test(const std::string& receiver) {
  const Delivery delivery = deliver({.receiver = receiver, .written = os::now()}, *engine_.config(),
                                    public_url_(), abandon_);
  const std::scoped_lock lock(mutex_);
  memory_.outbox.settle_test(receiver, delivery, os::now());
  if (delivery.fate == courier::Fate::sent) return {.sent = true};
  return {.error = delivery.error};
}

}  // namespace gpuyard::notify
