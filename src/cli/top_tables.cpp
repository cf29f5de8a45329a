#include "cli/top_tables.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/health.h"
#include "monitor/tallies.h"
#include "sched/cautions.h"

namespace gpuyard::cli::top {
namespace {

constexpr int bar_width = 10;
constexpr Duration long_idle = 1min;

// In ASCII, since Chinese terminals disagree about the width of block characters.
Cell bar(std::optional<double> percent) {
  if (!percent) return {"", Tone::faint};
  const auto filled =
      static_cast<std::size_t>(std::lround(std::clamp(*percent, 0.0, 100.0) / bar_width));
  return {text("[{:<{}}]", std::string(filled, '|'), bar_width),
          filled > 0 ? Tone::good : Tone::faint};
}

Cell reading(std::optional<double> value, std::string_view unit, Tone tone = Tone::plain) {
  return value ? Cell{text("{:.0f}{}", *value, unit), tone, value} : Cell{"-", Tone::faint};
}

Cell memory_of(const Device& card) {
  const auto size = [](std::optional<std::int64_t> size_mib) {
    return size_mib ? rough_size(mib(*size_mib)) : "-";
  };
  const auto used = card.readings.used_mib;
  return {text("{}/{}", size(used), size(card.total_mib)), Tone::plain,
          used ? std::optional<double>(*used) : std::nullopt};
}

Tone tone_of(const Device& card, Symptom symptom) {
  const auto found = std::ranges::find(card.findings, symptom, &Finding::symptom);
  if (found == card.findings.end()) return Tone::plain;
  return found->severity == Health::failed ? Tone::bad : Tone::warning;
}

// The worst comes first, since the end may be cut off.
Cell holders_of(const reports::GpuRecord& card, Time now) {
  const Device& device = card.device;
  std::vector<std::string> parts;
  Tone tone = Tone::plain;
  if (card.node_state != reports::NodeState::online) {
    parts.emplace_back(to_text(card.node_state));
    tone = card.node_state == reports::NodeState::offline ? Tone::bad : Tone::warning;
  }
  if (device.health == Health::failed) parts.emplace_back("failed");
  for (const reports::Holder& holder : card.holders) {
    std::string words =
        text("{} ({}{})", holder.job, holder.user ? *holder.user + ", " : "", holder.team);
    if (holder.slice_mib) words += " " + rough_size(mib(*holder.slice_mib));
    if (holder.idle_since && now - *holder.idle_since >= long_idle) {
      words += " idle " + rough_duration(now - *holder.idle_since);
      tone = std::max(tone, Tone::warning);
    }
    parts.push_back(holder.name ? text("{} {}", words, *holder.name) : words);
  }
  if (const std::string users = sched::outside_users(device); !users.empty())
    parts.push_back(text("{}, outside the pool", users));
  if (parts.empty()) {
    const bool withheld = device.service > Service::last_resort;
    parts.emplace_back(withheld ? "withheld" : card.free ? "free" : "not held");
    tone = Tone::faint;
  }
  if (!device.findings.empty()) {
    parts.push_back("it " + complaint_about(device));
    tone = std::max(tone, device.health == Health::failed ? Tone::bad : Tone::warning);
  }
  return {joined(parts, "; "), tone};
}

Cell amount(double number) {
  return {text("{}", std::round(number * 100) / 100), number == 0 ? Tone::faint : Tone::plain,
          number};
}

}  // namespace

std::string summary_of(const api::PoolStatus& status) {
  const auto jobs = [&](const std::string& state) {
    return status.jobs.contains(state) ? status.jobs.at(state) : 0;
  };
  return text("{} of {} online; {}{}, {} free; {} running, {} queued", status.nodes_online,
              counted(status.nodes, "node"), counted(status.cards, "card"),
              status.cards_simulated > 0 ? text(" ({} simulated)", status.cards_simulated) : "",
              status.cards_free, jobs("starting") + jobs("running") + jobs("stopping"),
              jobs("queued"));
}

Pane cards_pane(const std::vector<reports::GpuRecord>& cards, Time now) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(cards.size());
  for (const reports::GpuRecord& card : cards) {
    const Device& device = card.device;
    const Readings& seen = device.readings;
    rows.push_back({{card.node},
                    {std::to_string(device.index)},
                    {device.model + (device.simulated ? " (simulated)" : "")},
                    bar(seen.utilization_percent),
                    reading(seen.utilization_percent, "%"),
                    memory_of(device),
                    reading(seen.temperature_c, "C", tone_of(device, Symptom::heat)),
                    reading(seen.power_w, "W", tone_of(device, Symptom::power)),
                    holders_of(card, now)});
  }
  return {{{"NODE"},
           {.title = "GPU", .figures = true},
           {.title = "MODEL", .spare = 5},
           {.title = "", .spare = 2},
           {.title = "LOAD", .figures = true, .sorts = true},
           {.title = "MEMORY", .figures = true, .spare = 1, .sorts = true},
           {.title = "TEMP", .figures = true, .spare = 3, .sorts = true},
           {.title = "POWER", .figures = true, .spare = 4, .sorts = true},
           {"HOLDERS"}},
          std::move(rows)};
}

Pane teams_pane(const std::vector<reports::TeamRecord>& teams) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(teams.size());
  for (const reports::TeamRecord& team : teams) {
    const reports::Balance sum = monitor::sum_of(team.cards);
    const double quota = in_cards(sum.quota);
    const double used = in_cards(sum.used);
    rows.push_back({{team.name},
                    amount(quota),
                    amount(used),
                    amount(in_cards(sum.lent)),
                    amount(in_cards(sum.borrowed)),
                    amount(static_cast<double>(team.queued)),
                    bar(quota > 0 ? std::optional(100 * used / quota) : std::nullopt)});
  }
  return {{{"TEAM"},
           {.title = "QUOTA", .figures = true, .sorts = true},
           {.title = "USED", .figures = true, .sorts = true},
           {.title = "LENT", .figures = true, .spare = 2, .sorts = true},
           {.title = "BORROWED", .figures = true, .spare = 1, .sorts = true},
           {.title = "QUEUED", .figures = true, .sorts = true},
           {"OF QUOTA"}},
          std::move(rows)};
}

Pane queue_pane(const std::vector<reports::JobLine>& queue, Time now) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(queue.size());
  for (const reports::JobLine& job : queue) {
    const std::chrono::seconds age(std::max<std::int64_t>(unix_seconds(now) - job.submitted, 0));
    rows.push_back({{to_text(job.id)},
                    {job.name},
                    {job.user},
                    {job.team},
                    {job.gpus.value_or("-")},
                    {rough_duration(age), Tone::plain, static_cast<double>(age.count())},
                    {job.reason.value_or("")}});
  }
  return {{{"JOB"},
           {"NAME"},
           {.title = "USER", .spare = 2},
           {.title = "TEAM", .spare = 3},
           {.title = "GPUS", .spare = 1},
           {.title = "AGE", .figures = true, .sorts = true},
           {"REASON"}},
          std::move(rows)};
}

}  // namespace gpuyard::cli::top
