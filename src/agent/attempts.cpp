#include "agent/attempts.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/machine/card_watch.h"
#include "agent/steps/steps.h"
#include "agent/supervisor/door.h"
#include "agent/supervisor/progress_file.h"
#include "agent/supervisor/supervisor.h"
#include "agent/uplink/output_shipper.h"
#include "os/piped.h"
#include "os/process_tree.h"
#include "os/spawn.h"
#include "os/system.h"

namespace gpuyard::agent {
namespace {

std::int64_t size_of(const std::string& path) {
  struct stat info = {};
  return stat(path.c_str(), &info) == 0 ? info.st_size : 0;
}

// Kills what is left of a job whose supervisor is gone. True once nothing is.
bool clear_leftovers(const Order& order) {
  const Cgroup cgroup = cgroup_of(order);
  cgroup.kill();
  std::set<pid_t> marked = os::processes_with_variable(text("{}={}", mark_variable, order.mark));
  marked.merge(os::descendants_of(marked));
  for (const pid_t pid : marked) kill(pid, SIGKILL);
  return cgroup.remove() && marked.empty();
}

}  // namespace

Attempts::Entry Attempts::Entry::of(const Launch& launch) {
  return {.report = {.attempt = launch.attempt, .time_limit = launch.time_limit},
          .cards = launch.devices,
          .slice = launch.slice,
          .has_image = launch.image.has_value(),
          .data = launch.data};
}

AttemptReport Attempts::Entry::disclosed() const {
  AttemptReport shown = report;
  if (withheld) shown.end.reset();
  return shown;
}

Attempts::Attempts(DataFolder folder, std::string supervisor_program, Hooks hooks)
    : folder_(std::move(folder)),
      supervisor_program_(std::move(supervisor_program)),
      hooks_(std::move(hooks)) {}

Status Attempts::recover() {
  for (const std::string& name : TRY(os::list_folder(folder_.records()))) {
    if (const auto id = parse_attempt_id(name)) TRY(adopt(*id));
    if (name.ends_with(".new")) unlink(text("{}/{}", folder_.records(), name).c_str());
  }
  for (const std::string& name : TRY(os::list_folder(folder_.logs()))) {
    const auto id = parse_attempt_id(name);
    if (id && !entries_.contains(*id)) unlink(folder_.log(*id).c_str());
  }
  return {};
}

Status Attempts::adopt(const AttemptId& id) {
  const AttemptRecord record = TRY(AttemptRecord::open(folder_.record(id), O_RDONLY));
  const bool supervised = record.supervised();
  const Progress progress = TRY(record.progress());
  const Result<Order> order = record.order();
  entries_[id] = order ? Entry::of(order->launch) : Entry{{id}};
  if (order) entries_[id].outlet = order->outlet;
  if (supervised || progress.claimed || progress.end) {
    refresh(id);
  } else if (progress.stop) {
    conclude(id, Ending::stopped, std::nullopt);
  } else if (order && !order->launch.lease_ends) {
    launch(order->launch);  // planned afresh, since cgroups and device files change with a reboot
  } else {
    // Torn by a power cut, or with a lease that may count from an earlier boot. It never began, and
    // the server will miss it in the next snapshot.
    remove(id);
  }
  return {};
}

void Attempts::start(const Launch& launch) {
  const auto [entry, is_new] = entries_.try_emplace(launch.attempt, Entry::of(launch));
  if (is_new) return this->launch(launch);
  if (!entry->second.forgotten) hooks_.report(entry->second.disclosed());
}

void Attempts::launch(const Launch& launch) {
  const Status spawned = spawn_supervisor(launch);
  if (!spawned) conclude(launch.attempt, Ending::declined, spawned.error().message);
}

Status Attempts::spawn_supervisor(const Launch& launch) {
  const std::string path = folder_.record(launch.attempt);
  const Order order = TRY(hooks_.plan(launch));
  entries_.at(launch.attempt).outlet = order.outlet;
  const AttemptRecord record = TRY(AttemptRecord::create(path, order));
  children_[TRY(os::spawn_detached({supervisor_program_, path}, record.fd()))] = launch.attempt;
  entries_.at(launch.attempt).seen_supervised = true;
  return {};
}

void Attempts::stop(const AttemptId& id, Duration grace) {
  const auto [entry, is_new] = entries_.try_emplace(id, Entry{{id}});
  if (is_new) return conclude(id, Ending::stopped, std::nullopt);
  if (entry->second.forgotten) return;
  if (entry->second.report.end) return hooks_.report(entry->second.disclosed());

  const Status asked =
      tell_supervisor(id, [&](const AttemptRecord& record) { return record.write_stop(grace); });
  if (!asked) os::log("cannot stop attempt {}: {}", id, asked.error());
}

void Attempts::amend(const Terms& terms) {
  if (!unfinished(terms.attempt)) return;
  const Status told = tell_supervisor(
      terms.attempt, [&](const AttemptRecord& record) { return record.write_terms(terms); });
  if (!told) os::log("cannot change the terms of attempt {}: {}", terms.attempt, told.error());
}

void Attempts::stop_overuser(const AttemptId& id, std::int64_t used_mib) {
  const Status told = tell_supervisor(
      id, [&](const AttemptRecord& record) { return record.write_overuse(used_mib); });
  if (!told) os::log("cannot stop attempt {}: {}", id, told.error());
}

Status Attempts::tell_supervisor(const AttemptId& id,
                                 const std::function<Status(const AttemptRecord&)>& write) const {
  const AttemptRecord record = TRY(AttemptRecord::open(folder_.record(id), O_RDWR));
  // We write and then read the claim; the supervisor claims and then reads. One sees the other.
  TRY(write(record));
  const Progress progress = TRY(record.progress());
  if (progress.supervisor && record.supervised()) kill(*progress.supervisor, news_signal);
  return {};
}

bool Attempts::forget(const AttemptId& id) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return false;
  disclose(id);
  // The server has given up on it. It stays in the reports for as long as it holds its cards.
  if (!entry->second.report.end) stop(id, Duration{});
  entry->second.forgotten = entry->second.report.end.has_value();
  return entry->second.forgotten;
}

void Attempts::remove(const AttemptId& id) {
  unlink(folder_.record(id).c_str());
  unlink(folder_.log(id).c_str());
  unlink(door_beside(folder_.log(id)).c_str());  // if its supervisor was killed
  entries_.erase(id);
}

void Attempts::disclose(const AttemptId& id) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end() || !std::exchange(entry->second.withheld, false)) return;
  hooks_.report(entry->second.report);
}

void Attempts::refresh(const AttemptId& id) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.report.end) return;
  Entry& entry = found->second;
  const auto progress = follow(entry);
  if (!progress && progress.error().fault == Fault::not_found) {
    return conclude(id, Ending::vanished, "its record was deleted from the node");
  }
  if (!progress) return os::log("cannot follow attempt {}: {}", id, progress.error());

  entry.supervisor = progress->supervisor;
  AttemptReport report = {id, progress->started, progress->end, entry.report.time_limit};
  if (progress->adopted) report.time_limit = progress->adopted->time_limit;
  if (!report.end) report.over = progress->over;
  // Its headway waits for the next heartbeat, unless there is other news.
  if (progress->headway) entry.report.headway = progress->headway;
  entry.use.add_to(entry.report.headway);
  report.headway = entry.report.headway;
  const bool failed = report.end && report.end->how == Ending::exited && report.end->exit_code != 0;
  entry.withheld = failed && !entry.cards.empty() && hooks_.withhold && hooks_.withhold(id);
  const AttemptReport before = std::exchange(entry.report, report);
  if (entry.disclosed() != before) hooks_.report(entry.disclosed());
}

Result<Progress> Attempts::follow(Entry& entry) {
  const auto record = TRY(AttemptRecord::open(folder_.record(entry.report.attempt), O_RDONLY));
  // In this order, so that a supervisor found to be gone has written all that it ever will.
  const bool supervised = record.supervised();
  Progress progress = TRY(record.progress());
  entry.seen_supervised |= supervised;
  if (!supervised && !progress.end) progress.end = settle(entry, record, progress);
  return progress;
}

// The end of an attempt whose supervisor wrote none; nothing while its processes are still dying.
std::optional<AttemptEnd> Attempts::settle(Entry& entry, const AttemptRecord& record,
                                           const Progress& progress) {
  const AttemptId& id = entry.report.attempt;
  entry.clearing_since = entry.clearing_since.value_or(os::uptime());
  const Duration clearing = os::uptime() - *entry.clearing_since;
  const auto order = record.order();
  if (order && !clear_leftovers(*order) && clearing < kill_patience) return std::nullopt;
  if (order && progress.claimed && has_steps(*order) && !tidied(entry) &&
      clearing < tidying_patience)
    return std::nullopt;
  if (order) remove_progress_folder(*order);

  AttemptEnd end = {.at = hooks_.server_time() - clearing,
                    .how = Ending::vanished,
                    .detail = "its supervisor was killed, or the node was restarted",
                    .log_bytes = size_of(folder_.log(id))};
  if (const auto packed = size_of(pack_path(folder_, id))) end.output_bytes = packed;
  if (!progress.claimed) {
    end.how = Ending::declined;
    end.detail = "its supervisor ended before it could start the job";
  }
  if (progress.started) {
    const Time last_sign = progress.last_alive.value_or(*progress.started);
    end.at = entry.seen_supervised ? std::max(end.at, last_sign) : last_sign;
    end.at = progress.over.value_or(end.at);
  }
  write_end(id, end);
  return end;
}

bool Attempts::tidied(Entry& entry) const {
  if (entry.tidier) return os::has_ended(*entry.tidier);
  const std::string program = os::parent_of(supervisor_program_) + "/gpuyard-agent";
  const auto child =
      os::spawn_with({program, std::string(tidy_argument), folder_.record(entry.report.attempt)},
                     {.err = STDERR_FILENO});
  if (child) entry.tidier = *child;
  return !child;
}

// Ends an attempt that no supervisor will. Usually it has no record, and is known only in memory.
void Attempts::conclude(const AttemptId& id, Ending how, std::optional<std::string> detail) {
  AttemptReport& report = entries_.at(id).report;
  report.end = AttemptEnd{.at = hooks_.server_time(), .how = how, .detail = std::move(detail)};
  write_end(id, *report.end);
  hooks_.report(report);
}

void Attempts::write_end(const AttemptId& id, const AttemptEnd& end) const {
  const Status written =
      AttemptRecord::open(folder_.record(id), O_RDWR).and_then([&](const AttemptRecord& record) {
        return record.write_end(end);
      });
  if (written || written.error().fault == Fault::not_found) return;
  os::log("cannot record the end of attempt {}: {}", id, written.error());
}

void Attempts::refresh_all() {
  for (const auto& [id, entry] : entries_) refresh(id);
}

void Attempts::note_card_use(const CardWatch& watch) {
  for (auto& [id, entry] : entries_) {
    const AttemptReport& report = entry.report;
    if (entry.cards.empty() || !report.started || report.end || report.over) continue;
    if (entry.use_noted_at && !watch.looked_since(entry.cards, *entry.use_noted_at)) continue;
    // What is known at first was read before the job began.
    if (!std::exchange(entry.use_noted_at, os::uptime())) continue;
    std::vector<const Device*> own;
    for (const devices::Card& card : watch.cards().all) {
      const std::string& uuid = card.device.uuid;
      if (std::ranges::count(entry.cards, uuid) > 0 && !watch.cards().unconfirmed.contains(uuid))
        own.push_back(&card.device);
    }
    entry.use.take(own, id, entry.slice.has_value(), report.headway && report.headway->rate);
  }
}

void Attempts::reap() {
  std::erase_if(children_, [&](const auto& child) {
    if (!os::has_ended(child.first)) return false;
    refresh(child.second);
    return true;
  });
}

bool Attempts::unfinished(const AttemptId& id) const {
  const auto entry = entries_.find(id);
  return entry != entries_.end() && !entry->second.report.end;
}

std::vector<std::string> Attempts::cards_of(const AttemptId& id) const {
  const auto entry = entries_.find(id);
  return entry == entries_.end() ? std::vector<std::string>() : entry->second.cards;
}

std::map<AttemptId, Slice> Attempts::memory_slices() const {
  std::map<AttemptId, Slice> slices;
  for (const auto& [id, entry] : entries_) {
    if (!entry.report.end && !entry.report.over && entry.slice && !entry.slice->partition)
      slices[id] = *entry.slice;
  }
  return slices;
}

std::set<std::string> Attempts::copies_in_use() const {
  std::set<std::string> keys;
  for (const auto& [id, entry] : entries_) {
    if (entry.report.end) continue;
    for (const auto& [_, key] : entry.data) keys.insert(key);
  }
  return keys;
}

bool Attempts::has_image(const AttemptId& id) const {
  const auto entry = entries_.find(id);
  return entry != entries_.end() && entry->second.has_image;
}

Replicas Attempts::replicas() const {
  Replicas running;
  for (const auto& [id, entry] : entries_) {
    if (entry.outlet && entry.supervisor && entry.report.started && !entry.report.end)
      running[id] = {*entry.outlet, *entry.supervisor};
  }
  return running;
}

std::set<int> Attempts::ports_given() const {
  std::set<int> ports;
  for (const auto& [id, entry] : entries_) {
    if (entry.outlet && !entry.report.end) ports.insert(entry.outlet->port);
  }
  return ports;
}

std::vector<AttemptReport> Attempts::reports() const {
  std::vector<AttemptReport> reports;
  for (const auto& [id, entry] : entries_) {
    if (entry.forgotten) continue;
    AttemptReport& report = reports.emplace_back(entry.disclosed());
    if (!report.end) report.attended = last_use(door_beside(folder_.log(id)));
  }
  return reports;
}

}  // namespace gpuyard::agent
