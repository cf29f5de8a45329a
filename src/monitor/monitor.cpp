#include "monitor/monitor.h"

#include <algorithm>

#include "gateway/statistics.h"
#include "monitor/history.h"
#include "monitor/job_readings.h"
#include "monitor/tallies.h"
#include "os/system.h"

namespace gpuyard::monitor {
namespace {

template <class... Numbers>
std::array<float, sizeof...(Numbers)> floats(Numbers... numbers) {
  return {static_cast<float>(numbers)...};
}

float percentile_s(const gateway::Histogram& times, double share) {
  return times.count() > 0 ? static_cast<float>(times.percentile(share).count()) : missing;
}

std::array<float, 7> values_between(const gateway::Totals& before, const gateway::Totals& now,
                                    gateway::Seconds passed) {
  const auto failed = static_cast<double>(now.failed - before.failed);
  const auto answered = static_cast<double>(now.answered - before.answered);
  const gateway::Histogram first_token = now.first_token.fine.since(before.first_token.fine);
  const gateway::Histogram whole = now.whole.fine.since(before.whole.fine);
  return floats((answered + failed) / passed.count(), failed / passed.count(), now.in_flight,
                percentile_s(first_token, 0.5), percentile_s(first_token, 0.95),
                percentile_s(whole, 0.5), percentile_s(whole, 0.95));
}

}  // namespace

// For the rounds' thread.
struct Monitor::Round {
  Time now;
  struct {
    int cards = 0;
    double used = 0;
    int free = 0;
  } pool;
  std::map<JobId, std::size_t> cards_of_jobs;

  // These go on from round to round.
  JobReadings jobs;
  ByName<gateway::Totals> services;
  gateway::Instant services_at = gateway::Instant::clock::now();
};

std::string subject_of(const ServiceSpec& service) {
  return text("{}\n{}", *service.team, service.name);
}

Monitor::Monitor(engine::Engine& engine, gateway::Gateway& gateway, const std::string& folder)
    : engine_(engine),
      gateway_(gateway),
      started_(os::now()),
      history_(std::make_unique<History>(folder + "/history.db")),
      round_(std::make_unique<Round>()) {}

Monitor::~Monitor() {
  if (const auto config = engine_.config())
    history_->write_all(config->pool.max_history, os::now());
}

void Monitor::begin_round(Time now) {
  round_->now = now;
  round_->pool = {};
  round_->cards_of_jobs.clear();
}

void Monitor::see(const census::Sighting& node) {
  Round& round = *round_;
  for (const reports::GpuRecord& card : node.cards) {
    const std::string index = std::to_string(card.device.index);
    history_->add({Of::node, node.name, index}, values_of(card.device.readings), round.now);
    if (node.observing) continue;
    ++round.pool.cards;
    round.pool.used += share_held(card);
    round.pool.free += int{card.free};
    round.jobs.see(node, card, round.now, [&](const JobId& job, const CardValues& values) {
      if (++round.cards_of_jobs[job] > most_cards_of_a_job) return;
      history_->add({Of::job, to_text(job), node.name + "/" + index}, values, round.now);
    });
  }
}

void Monitor::end_round() {
  round_->jobs.end_round(round_->now);
  (void)add_pool_and_teams();  // an engine that cannot commit leaves a gap
  add_services();
  history_->write_some(engine_.config()->pool.max_history, round_->now);
}

// Nothing here takes longer for a long queue.
Status Monitor::add_pool_and_teams() {
  std::vector<JobId> placed;
  std::size_t unfinished = 0;
  reports::Loans loans;
  TRY(engine_.run([&](engine::Turn& turn) {
    for (const auto& [_, tenancy] : turn.state.tenancies) {
      for (const AttemptId& attempt : tenancy.attempts) placed.push_back(attempt.job);
    }
    unfinished = turn.state.jobs.size();
    loans = reports::loans_of(turn.state.view(turn.now));
    return Status();
  }));
  std::ranges::sort(placed);
  const std::size_t running = placed.size() - std::ranges::unique(placed).size();
  const auto [cards, used, free] = round_->pool;
  history_->add({}, floats(cards, used, free, unfinished - running, running), round_->now);

  const auto config = engine_.config();
  for (const auto& [name, _] : config->teams) {
    const reports::Balance sum = sum_of(loans.teams[name]);
    history_->add(
        {Of::team, name},
        floats(in_cards(sum.quota), in_cards(sum.used), in_cards(sum.lent), in_cards(sum.borrowed)),
        round_->now);
  }
  return {};
}

void Monitor::add_services() {
  const auto config = engine_.config();
  auto before = std::exchange(round_->services, gateway::totals_of(gateway_));
  const gateway::Instant now = gateway::Instant::clock::now();
  const gateway::Seconds passed = now - std::exchange(round_->services_at, now);
  for (const auto& [name, totals] : round_->services) {
    const auto service = config->services.find(name);
    if (service == config->services.end()) continue;
    gateway::Totals& earlier = before[name];
    if (earlier.began != totals.began) earlier = {};  // they were a namesake's
    history_->add({Of::service, subject_of(service->second)},
                  values_between(earlier, totals, passed), round_->now);
  }
}

void Monitor::committed(const control::Changes& changes) {
  if (changes.jobs.empty() && changes.settings.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (const auto& [_, job] : changes.jobs) {
    if (finished(job.state)) ++finished_[job.submission->team()][job.state];
  }
  if (changes.settings.empty()) return;
  const auto config = engine_.config();
  std::erase_if(finished_, [&](const auto& team) { return !config->teams.contains(team.first); });
}

JobCounts Monitor::finished_jobs() {
  const std::scoped_lock lock(mutex_);
  return finished_;
}

}  // namespace gpuyard::monitor
