#include "monitor/metrics.h"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "auth/permissions.h"
#include "base/text.h"
#include "base/version.h"
#include "gateway/statistics.h"
#include "monitor/history.h"
#include "monitor/tallies.h"
#include "os/file.h"
#include "os/system.h"
#include "reports/capacity.h"

namespace gpuyard::monitor {
namespace {

using Labels = Exposition::Labels;

constexpr std::size_t jobs_in_a_turn = 20'000;

constexpr Metric gpu_info{"gpu_info", "A card, as 1."};
constexpr Metric gpu_health{"gpu_health", "1 for the health that the card has."};
constexpr Metric gpu_finding{"gpu_finding", "1 for each symptom that the card shows."};
constexpr Metric gpu_held{"gpu_held_ratio", "How much of the card jobs hold."};
constexpr Metric gpu_idle{"gpu_idle_seconds", "How long a held card has been idle."};
constexpr Metric gpu_load{"gpu_load_ratio", "How much of the time the card is busy."};
constexpr Metric gpu_memory{"gpu_memory_bytes", "The memory that the card has."};
constexpr Metric gpu_used{"gpu_memory_used_bytes", "The card's memory that is in use."};
constexpr Metric gpu_heat{"gpu_temperature_celsius", "The card's temperature."};
constexpr Metric gpu_power{"gpu_power_watts", "The power that the card draws."};
constexpr Metric node_state{"node_state", "1 for the state that the node is in."};
constexpr Metric nodes{"nodes", "Nodes in each state."};
constexpr Metric cards{"cards", "Cards of each model."};
constexpr Metric cards_free{"cards_free", "Cards that are wholly free, on nodes in service."};
constexpr Metric cards_usable{"cards_usable", "Free cards that jobs of this size could fill."};
constexpr Metric jobs{"jobs", "Unfinished jobs in each state."};
constexpr Metric jobs_finished{"jobs_finished_total", "Jobs that have ended so.", "counter"};
constexpr Metric team_quota{"team_quota_cards", "The team's quota."};
constexpr Metric team_used{"team_used_cards", "Cards that the team holds."};
constexpr Metric team_lent{"team_lent_cards", "The team's idle quota that others use."};
constexpr Metric team_borrowed{"team_borrowed_cards", "Other teams' quota that the team uses."};
constexpr Metric replicas_ready{"service_replicas_ready", "Replicas that answer, without spares."};
constexpr Metric replicas_wanted{"service_replicas_wanted", "Replicas that it should have."};
constexpr Metric in_flight{"service_requests_in_flight", "Requests that replicas are working on."};
constexpr Metric waiting{"service_requests_waiting", "Requests that wait for a replica."};
constexpr Metric requests{"service_requests_total",
                          "Requests that were answered, or failed through the pool's fault.",
                          "counter"};
constexpr Metric first_token{"service_first_token_seconds", "The time to an answer's first token.",
                             "histogram"};
constexpr Metric whole{"service_request_seconds", "The time to an answer's end.", "histogram"};
constexpr Metric build{"build_info", "The server's release, as 1."};
constexpr Metric started{"server_start_time_seconds", "When the server started, in Unix time."};
constexpr Metric cpu{"server_cpu_seconds_total", "The server's processor time.", "counter"};
constexpr Metric memory{"server_resident_memory_bytes", "The server's resident memory."};
constexpr Metric disk{"server_disk_bytes", "The size of the data folder's disk."};
constexpr Metric disk_free{"server_disk_free_bytes", "The room on the data folder's disk."};
constexpr Metric history_size{"history_bytes", "What the history takes on the disk."};
constexpr Metric history_limit{"history_limit_bytes", "The pool's max_history."};
constexpr Metric history_writing{"history_writing", "0 while the history cannot be written."};

void add_card(const reports::GpuRecord& card, Labels node, Time now, Exposition& out) {
  const Device& device = card.device;
  const Labels own =
      out.labels({{"gpu", std::to_string(device.index)}, {"model", device.model}}, node);
  out.add(gpu_info,
          out.labels({{"uuid", device.uuid},
                      {"vendor", to_text(device.vendor)},
                      {"driver", device.driver.value_or("")},
                      {"simulated", device.simulated ? "true" : "false"}},
                     own),
          1);
  out.add(gpu_health, out.labels({{"health", to_text(device.health)}}, own), 1);
  std::set<Symptom> symptoms;  // one may be found several times
  for (const Finding& finding : device.findings) symptoms.insert(finding.symptom);
  for (const Symptom symptom : symptoms)
    out.add(gpu_finding, out.labels({{"symptom", to_text(symptom)}}, own), 1);

  out.add(gpu_held, own, share_held(card));
  Time idle_since = Time::min();
  for (const reports::Holder& holder : card.holders)
    idle_since = std::max(idle_since, holder.idle_since.value_or(Time::max()));
  if (!card.holders.empty() && idle_since <= now)
    out.add(gpu_idle, own, unix_seconds(now) - unix_seconds(idle_since));

  constexpr double bytes_a_mib = 1 << 20;
  const Readings& readings = device.readings;
  if (device.total_mib) out.add(gpu_memory, own, *device.total_mib * bytes_a_mib);
  if (readings.used_mib) out.add(gpu_used, own, *readings.used_mib * bytes_a_mib);
  if (readings.utilization_percent) out.add(gpu_load, own, *readings.utilization_percent / 100);
  if (readings.temperature_c) out.add(gpu_heat, own, *readings.temperature_c);
  if (readings.power_w) out.add(gpu_power, own, *readings.power_w);
}

Status add_nodes(engine::Engine& engine, Exposition& out) {
  constexpr auto states = names_of(reports::NodeState{});
  const Time now = os::now();
  ByName<std::array<int, states.size()>> clusters;
  TRY(census::walk(engine, [&](const census::Sighting& node) {
    ++clusters[node.cluster].at(static_cast<std::size_t>(node.state));
    const Labels own = out.labels({{"cluster", node.cluster}, {"node", node.name}});
    out.add(node_state, out.labels({{"state", to_text(node.state)}}, own), 1);
    for (const reports::GpuRecord& card : node.cards) add_card(card, own, now, out);
  }));
  for (const auto& [cluster, counts] : clusters) {
    for (std::size_t state = 0; state < states.size(); ++state)
      out.add(nodes, out.labels({{"cluster", cluster}, {"state", states[state]}}), counts[state]);
  }
  return {};
}

Status add_shares(engine::Engine& engine, Exposition& out) {
  reports::Capacity capacity;
  reports::Loans loans;
  TRY(engine.run([&](engine::Turn& turn) {
    capacity = reports::capacity_of(turn.state.view(turn.now));
    loans = reports::loans_of(turn.state.view(turn.now));
    return Status();
  }));
  for (const auto& [model, room] : capacity.models) {
    const Labels own = out.labels({{"model", model}});
    out.add(cards, own, room.cards);
    out.add(cards_free, own, room.free);
    for (const auto& [size, usable] : room.usable)
      out.add(cards_usable, out.labels({{"job_size", size}}, own), usable);
  }
  for (const auto& [team, by_key] : loans.teams) {
    for (const auto& [key, balance] : by_key) {
      const Labels own = out.labels({{"team", team}, {"gpus", key}});
      out.add(team_quota, own, in_cards(balance.quota));
      out.add(team_used, own, in_cards(balance.used));
      out.add(team_lent, own, in_cards(balance.lent));
      out.add(team_borrowed, own, in_cards(balance.borrowed));
    }
  }
  return {};
}

Status add_jobs(const Scrape& scrape, Exposition& out) {
  JobCounts counts = scrape.monitor.finished_jobs();
  for (std::optional next = JobId{}; next;) {
    TRY(scrape.engine.run([&](engine::Turn& turn) {
      const auto& all = turn.state.jobs;
      auto at = all.lower_bound(*next);
      for (std::size_t seen = 0; at != all.end() && seen < jobs_in_a_turn; ++at, ++seen)
        ++counts[at->second.submission->team()][at->second.state];
      next = at == all.end() ? std::nullopt : std::optional(at->first);
      return Status();
    }));
  }
  // With zeros, since a counter that first appears as 1 shows no increase.
  const auto config = scrape.engine.config();
  for (const auto& [team, _] : config->teams) {
    if (!auth::sees_everything(scrape.reader) && !belongs_to(scrape.reader, team)) continue;
    for (std::size_t number = 0; number < names_of(JobState{}).size(); ++number) {
      const auto state = static_cast<JobState>(number);
      out.add(finished(state) ? jobs_finished : jobs,
              out.labels({{"team", team}, {"state", to_text(state)}}), counts[team][state]);
    }
  }
  return {};
}

void add_timings(const Metric& metric, const gateway::Timings& times, Labels service,
                 Exposition& out) {
  const auto& bounds = gateway::Timings::bounds_s;
  std::int64_t count = 0;
  for (std::size_t at = 0; at < times.buckets.size(); ++at) {
    const std::string bound = at < bounds.size() ? text("{}", bounds[at]) : "+Inf";
    count += times.buckets[at];
    out.add(metric, out.labels({{"le", bound}}, service), count, Exposition::Part::bucket);
  }
  out.add(metric, service, times.sum_s, Exposition::Part::sum);
  out.add(metric, service, count, Exposition::Part::count);
}

Status add_services(const Scrape& scrape, Exposition& out) {
  ByName<Labels> shown;
  TRY(scrape.engine.run([&](engine::Turn& turn) {
    for (const auto& [name, service] : turn.state.config->services) {
      const auto upkeep = turn.state.services.find(name);
      if (upkeep == turn.state.services.end() || !scrape.is_known(service)) continue;
      const Labels own = shown[name] = out.labels({{"service", name}, {"team", *service.team}});
      int ready = 0;
      for (const Replica& replica : upkeep->second.deployment.replicas)
        ready += int{replica.healthy && !replica.retired_at && !replica.spare_in};
      out.add(replicas_ready, own, ready);
      out.add(replicas_wanted, own, upkeep->second.deployment.wanted);
    }
    return Status();
  }));
  for (const auto& [name, totals] : gateway::totals_of(scrape.gateway)) {
    if (!shown.contains(name)) continue;
    const Labels own = shown[name];
    out.add(in_flight, own, totals.in_flight);
    out.add(waiting, own, totals.waiting);
    out.add(requests, out.labels({{"outcome", "answered"}}, own), totals.answered);
    out.add(requests, out.labels({{"outcome", "failed"}}, own), totals.failed);
    add_timings(first_token, totals.first_token, own, out);
    add_timings(whole, totals.whole, own, out);
  }
  return {};
}

Result<std::int64_t> resident_bytes() {
  const std::string line = TRY(os::read_file("/proc/self/statm"));
  const auto pages = split(line, ' ');
  return TRY(parse_integer(pages.size() > 1 ? pages[1] : "", 0, INT32_MAX)) * sysconf(_SC_PAGESIZE);
}

void add_server(const Scrape& scrape, Exposition& out) {
  constexpr Labels none = Labels::none;
  out.add(started, none, unix_seconds(scrape.monitor.started()));
  if (rusage use = {}; getrusage(RUSAGE_SELF, &use) == 0) {
    out.add(cpu, none,
            use.ru_utime.tv_sec + use.ru_stime.tv_sec +
                (use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1e6);
  }
  if (const auto bytes = resident_bytes()) out.add(memory, none, *bytes);
  if (struct statvfs room = {}; statvfs(scrape.folder.c_str(), &room) == 0) {
    out.add(disk, none, room.f_blocks * room.f_frsize);
    out.add(disk_free, none, room.f_bavail * room.f_frsize);
  }
  const History& history = scrape.monitor.history();
  out.add(history_size, none, history.size_on_disk().count);
  out.add(history_limit, none, scrape.engine.config()->pool.max_history.count);
  out.add(history_writing, none, history.is_writing() ? 1 : 0);
}

}  // namespace

Result<Exposition> metrics_of(const Scrape& scrape) {
  Exposition out;
  TRY(add_nodes(scrape.engine, out));
  TRY(add_shares(scrape.engine, out));
  TRY(add_jobs(scrape, out));
  TRY(add_services(scrape, out));
  out.add(build, out.labels({{"version", version()}}), 1);
  if (auth::sees_everything(scrape.reader)) add_server(scrape, out);
  return out;
}

}  // namespace gpuyard::monitor
