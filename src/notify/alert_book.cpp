#include "notify/alert_book.h"

#include <algorithm>

namespace gpuyard::notify {
namespace {

constexpr Duration warning_after = 15s;
// How long a trouble must be gone before its alert clears, by its relapses.
constexpr std::array<Duration, 3> clear_after = {15s, 10min, 1h};
constexpr Duration relapse_within = 1h;
constexpr Duration cleared_kept_for = 7 * 24h;
constexpr std::size_t most_cleared = 1000;

}  // namespace

AlertBook::Key AlertBook::key_of(const Trouble& trouble) {
  return {trouble.kind, trouble.node.value_or(""),
          trouble.uuid.value_or(trouble.receiver.value_or(""))};
}

void AlertBook::restore(Entry entry) {
  const std::int64_t id = entry.alert.id;
  std::int64_t& latest = latest_[key_of(entry.alert.trouble)];
  latest = std::max(latest, id);
  entries_[id] = std::move(entry);
}

void AlertBook::fire(const Key& key, const Trouble& trouble, Time now) {
  Entry entry{{++last_id, trouble, now}};
  if (const auto earlier = latest_.find(key); earlier != latest_.end()) {
    const Entry& before = entries_.at(earlier->second);
    if (now - *before.alert.cleared_at < relapse_within)
      entry.relapses = std::min<int>(before.relapses + 1, clear_after.size() - 1);
  }
  changed.insert(last_id);
  restore(std::move(entry));
}

void AlertBook::take(const Findings& findings, Time now) {
  std::set<Key> not_absent;
  std::map<Key, Time> pending;
  for (const Trouble& trouble : findings.unknown) not_absent.insert(key_of(trouble));
  for (const Trouble& trouble : findings.present) {
    const Key& key = *not_absent.insert(key_of(trouble)).first;
    const auto latest = latest_.find(key);
    if (latest != latest_.end() && !entries_.at(latest->second).alert.cleared_at) {
      // The rest stays as it was, since an Alertmanager knows the alert by it.
      Trouble& known = entries_.at(latest->second).alert.trouble;
      if (known.detail != trouble.detail) changed.insert(latest->second);
      known.detail = trouble.detail;
      known.symptom = trouble.symptom;
      continue;
    }
    const Time since = pending_since_.try_emplace(key, now).first->second;
    if (trouble.severity == Severity::critical || now - since >= warning_after) {
      fire(key, trouble, now);
    } else {
      pending[key] = since;
    }
  }
  pending_since_ = std::move(pending);

  std::map<std::int64_t, Time> well;
  for (const auto& [key, id] : latest_) {
    auto& [alert, relapses, told] = entries_.at(id);
    const auto& node = alert.trouble.node;
    if (alert.cleared_at || not_absent.contains(key)) continue;
    if (node && (findings.all_dark || findings.dark_nodes.contains(*node))) continue;
    const Time since = well_since_.try_emplace(id, now).first->second;
    if (now - since >= clear_after[std::clamp<int>(relapses, 0, clear_after.size() - 1)]) {
      alert.cleared_at = std::max(now, alert.since);
      changed.insert(id);
    } else {
      well[id] = since;
    }
  }
  well_since_ = std::move(well);
  forget_the_old(now);
}

void AlertBook::forget_the_old(Time now) {
  std::vector<std::pair<Time, std::int64_t>> done;
  for (const auto& [id, entry] : entries_) {
    if (entry.alert.cleared_at && entry.told.empty())
      done.emplace_back(*entry.alert.cleared_at, id);
  }
  std::ranges::sort(done);
  for (std::size_t left = done.size(); const auto& [cleared_at, id] : done) {
    if (left-- <= most_cleared && now - cleared_at < cleared_kept_for) break;
    const auto latest = latest_.find(key_of(entries_.at(id).alert.trouble));
    if (latest != latest_.end() && latest->second == id) latest_.erase(latest);
    entries_.erase(id);
    changed.insert(id);
  }
}

void AlertBook::set_told(std::int64_t id, const std::string& receiver, bool told) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  std::erase(found->second.told, receiver);
  if (told) found->second.told.push_back(receiver);
  changed.insert(id);
}

void AlertBook::forget_receivers_but(const ByName<Receiver>& receivers) {
  const auto is_gone = [&](const std::string& name) { return !receivers.contains(name); };
  for (auto& [id, entry] : entries_) {
    if (std::erase_if(entry.told, is_gone) > 0) changed.insert(id);
  }
}

}  // namespace gpuyard::notify
