#include "monitor/job_readings.h"

#include <algorithm>

#include "monitor/points.h"

namespace gpuyard::monitor {
namespace {

constexpr Duration oldest_reading = 2min;
constexpr std::size_t memory_place = 1;

template <class T>
float value_of(const std::optional<T>& reading) {
  return reading ? static_cast<float>(*reading) : missing;
}

std::size_t digest_of(const CardValues& values) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&values), sizeof values});
}

bool has(const std::vector<JobId>& jobs, const JobId& job) {
  return std::ranges::find(jobs, job) != jobs.end();
}

// What a card's list of processes says about one of its holders.
struct Presence {
  bool own = false;
  bool departed = false;  // it still has a process of a job that has left
  float own_mib = missing;
};

Presence presence_of(const JobId& job, const std::vector<JobId>& holders,
                     const Readings& readings) {
  Presence presence;
  if (!readings.processes) return presence;
  std::optional<std::int64_t> own_mib;
  bool all_known = true;
  for (const CardProcess& process : *readings.processes) {
    all_known = all_known && (process.attempt || process.outside);
    if (!process.attempt) continue;
    presence.departed = presence.departed || !has(holders, process.attempt->job);
    if (process.attempt->job != job) continue;
    presence.own = true;
    if (process.used_mib) own_mib = own_mib.value_or(0) + *process.used_mib;
  }
  presence.own_mib = !presence.own && all_known ? 0 : value_of(own_mib);
  return presence;
}

}  // namespace

CardValues values_of(const Readings& readings) {
  return {value_of(readings.utilization_percent), value_of(readings.used_mib),
          value_of(readings.temperature_c), value_of(readings.power_w)};
}

void JobReadings::see(const census::Sighting& node, const reports::GpuRecord& card, Time now,
                      const Each& each) {
  const std::pair key(node.id, card.device.index);
  if (card.holders.empty() && !cards_.contains(key)) return;
  auto& [seen, holders, doubt] = cards_[key];
  seen = now;
  const std::vector<JobId> before = std::exchange(holders, {});
  std::vector<JobId> stayed;
  for (const reports::Holder& holder : card.holders) {
    holders.push_back(holder.job);
    if (has(before, holder.job)) stayed.push_back(holder.job);
  }

  const CardValues values = values_of(card.device.readings);
  if (stayed.size() < before.size()) doubt = Doubt{now, std::move(stayed)};
  if (doubt && node.last_heard > doubt->since) {
    if (!doubt->first_heard) doubt->first_heard = digest_of(values);
    if (doubt->first_heard != digest_of(values) || now - doubt->since > oldest_reading)
      doubt.reset();
  }

  for (const reports::Holder& holder : card.holders) {
    const Presence presence = presence_of(holder.job, holders, card.device.readings);
    const bool is_new = doubt && !has(doubt->stayed, holder.job);
    if (presence.departed ? is_new || !presence.own : is_new && !presence.own) continue;
    CardValues own = values;
    if (holder.slice_mib) own[memory_place] = presence.own_mib;
    each(holder.job, own);
  }
}

void JobReadings::end_round(Time now) {
  std::erase_if(cards_, [&](const auto& one) {
    return one.second.seen != now || (one.second.holders.empty() && !one.second.doubt);
  });
}

}  // namespace gpuyard::monitor
