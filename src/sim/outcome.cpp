#include "sim/outcome.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/table.h"
#include "base/text.h"
#include "codec/record.h"

namespace gpuyard::sim {
namespace {

struct CardSeconds {
  double held = 0;
  double lost = 0;
};

// An evicted attempt loses all its time, or with a checkpoint only what it takes to exit. The next
// one loses its restart.
Duration lost_by(const Job& job, const Attempt& attempt, const Work& work) {
  const bool restarted =
      attempt.id.number > 1 && job.attempts[attempt.id.number - 2].outcome == Outcome::evicted;
  const Duration restart = restarted ? work.script.restart : 0s;
  if (attempt.outcome != Outcome::evicted) return restart;
  if (!work.checkpoint) return Duration::max();
  return restart + std::min(work.script.exits_after, *job.spec().grace);
}

CardSeconds card_seconds_of(const reports::JobView& view, const Work& work) {
  CardSeconds sum;
  for (const Attempt& attempt : view.job.attempts) {
    const std::chrono::duration<double> lost = lost_by(view.job, attempt, work);
    for (std::size_t rank = 0; rank < attempt.placement().size(); ++rank) {
      const double seconds = charged_seconds(attempt.parts[rank], view.accrued_until);
      for (const Holding& card : attempt.placement()[rank].devices) {
        sum.held += in_cards(card.share()) * seconds;
        sum.lost += in_cards(card.share()) * std::min(seconds, lost.count());
      }
    }
  }
  return sum;
}

std::optional<double> mean(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// The least of the values that this many in a hundred do not exceed.
std::optional<double> percentile(const std::vector<double>& sorted, std::size_t percent) {
  if (sorted.empty()) return std::nullopt;
  return sorted[(sorted.size() * percent - 1) / 100];
}

class Tally {
 public:
  void add(const reports::JobRecord& job, const CardSeconds& used) {
    ++figures_.jobs[std::string(to_text(job.state))];
    figures_.cost += job.cost;
    figures_.spent += job.spent;
    first_submission_ = std::min(first_submission_, job.submitted);
    if (!job.attempts.empty()) last_end_ = std::max(last_end_, job.finished);
    figures_.evictions +=
        std::ranges::count(job.attempts, Outcome::evicted, &reports::AttemptRecord::outcome);
    used_.held += used.held;
    used_.lost += used.lost;
    if (!job.attempts.empty()) waits_.push_back(job.attempts.front().start - job.submitted);
    if (job.state == JobState::succeeded) completions_.push_back(*job.finished - job.submitted);
  }

  Figures figures(std::int64_t pool_card_seconds) {
    std::ranges::sort(waits_);
    figures_.card_seconds = std::llround(used_.held);
    figures_.lost_card_seconds = std::llround(used_.lost);
    if (pool_card_seconds > 0) figures_.utilization = used_.held / pool_card_seconds;
    figures_.mean_wait = mean(waits_);
    figures_.median_wait = percentile(waits_, 50);
    figures_.p95_wait = percentile(waits_, 95);
    figures_.longest_wait = percentile(waits_, 100);
    figures_.mean_completion = mean(completions_);
    if (last_end_) figures_.makespan = *last_end_ - first_submission_;
    reports::Spending& spent = figures_.spent;
    spent.saved = spent.saved.value_or(reports::Saving{});
    spent.electricity_saved = spent.electricity_saved.value_or(reports::Saving{});
    return figures_;
  }

 private:
  Figures figures_;
  CardSeconds used_;
  std::int64_t first_submission_ = INT64_MAX;
  std::optional<std::int64_t> last_end_;
  std::vector<double> waits_;
  std::vector<double> completions_;
};

std::string moment(std::optional<std::int64_t> seconds) {
  return seconds ? duration_text(std::chrono::seconds(*seconds)) : "-";
}

std::string span_text(std::optional<double> seconds) {
  return seconds ? rough_duration(Duration(static_cast<std::int64_t>(*seconds * 1000))) : "-";
}

std::string hours_text(std::int64_t seconds) {
  return text("{:.1f}", static_cast<double>(seconds) / 3600);
}

std::string percent_text(std::optional<double> part) {
  return text("{:.0f}%", 100 * part.value_or(0));
}

std::vector<std::string> row_of(const std::string& team, const Figures& figures) {
  int jobs = 0;
  for (const auto& [_, count] : figures.jobs) jobs += count;
  return {team,
          std::to_string(jobs),
          hours_text(figures.card_seconds),
          percent_text(figures.utilization),
          span_text(figures.mean_wait),
          span_text(figures.median_wait),
          span_text(figures.p95_wait),
          span_text(figures.longest_wait),
          std::to_string(figures.evictions),
          hours_text(figures.lost_card_seconds),
          to_text(figures.cost)};
}

std::vector<std::string> row_of(const reports::JobRecord& job) {
  std::string start = "-";
  std::string end = "-";
  std::string node = "-";
  std::string cards = "-";
  if (!job.attempts.empty()) {
    const std::vector<Member>& members = job.attempts.back().placement;
    start = moment(job.attempts.front().start);
    end = moment(job.attempts.back().end);
    node = members.front().node + (members.size() > 1 ? text(" +{}", members.size() - 1) : "");
    cards = reports::cards_text(members.front());
  }
  return {job.name,
          job.team,
          std::string(to_text(job.state)),
          moment(job.submitted),
          start,
          end,
          std::to_string(job.attempts.size()),
          node,
          cards,
          to_text(job.cost),
          job.reason.value_or("")};
}

// Only those that the scenario gives rise to.
std::string further_figures(const Figures& figures) {
  const reports::Spending& spent = figures.spent;
  std::vector<std::string> parts = {"Makespan " + moment(figures.makespan)};
  if (spent.egress != Money{})
    parts.push_back(text("cards {}, egress {}", spent.card_cost, spent.egress));
  if (spent.unpriced_card_seconds > 0)
    parts.push_back(text("{:.1f} card-hours not priced", spent.unpriced_card_seconds / 3600));
  if (spent.kwh) parts.push_back(text("{:.1f} kWh", *spent.kwh));
  if (spent.electricity) parts.push_back(text("electricity {}", *spent.electricity));
  if (spent.saved.value_or(reports::Saving{}) != reports::Saving{}) {
    parts.push_back(text("saved by waiting {}", *spent.saved));
    if (spent.electricity) parts.back() += text(" ({} on electricity)", *spent.electricity_saved);
  }
  if (spent.moves > 0) parts.push_back(counted(spent.moves, "move"));
  if (spent.deadlines_met + spent.deadlines_missed > 0) {
    parts.push_back(text("{} met and {} missed", counted(spent.deadlines_met, "deadline"),
                         spent.deadlines_missed));
  }
  return joined(parts, ", ") + ".\n";
}

}  // namespace

SimOutcome outcome_of(const control::State& state, const std::map<JobId, Job>& jobs,
                      const Workload& workload, Time end) {
  SimOutcome outcome{
      .summary = {.end = unix_seconds(end), .currency = state.config->pool.currency}};
  control::Reasons reasons(state, end);
  Tally pool;
  std::map<std::string, Tally> teams;
  for (const auto& [id, stored] : jobs) {
    const reports::JobView view = reports::view_of(state, reasons, stored, end);
    const reports::JobRecord& job = outcome.jobs.emplace_back(reports::record_of(view));
    const CardSeconds used =
        job.attempts.empty() ? CardSeconds{} : card_seconds_of(view, workload.at(id));
    pool.add(job, used);
    teams[job.team].add(job, used);
  }

  Summary& summary = outcome.summary;
  for (const auto& [_, host] : state.hosts()) {
    summary.cards += static_cast<int>(host.node.inventory.devices.size());
  }
  const std::int64_t card_seconds = summary.cards * summary.end;
  summary.pool = pool.figures(card_seconds);
  for (auto& [name, team] : teams) summary.teams[name] = team.figures(card_seconds);
  return outcome;
}

std::string to_text(const Summary& summary) {
  Table table({"TEAM", "JOBS", "CARD-HOURS", "OF POOL", "MEAN WAIT", "MEDIAN", "P95", "LONGEST",
               "EVICTED", "LOST CARD-HOURS", "COST"});
  const Figures& pool = summary.pool;
  for (const auto& [name, team] : summary.teams) table.add(row_of(name, team));
  if (summary.teams.size() > 1) table.add(row_of("(all)", pool));
  return text("{}\nSimulated {} on {}: {} used, mean wait {}, mean completion {}, cost {} {}.\n",
              table.render(), moment(summary.end), counted(summary.cards, "card"),
              percent_text(pool.utilization), span_text(pool.mean_wait),
              span_text(pool.mean_completion), pool.cost, summary.currency) +
         further_figures(pool);
}

std::string to_text(const SimOutcome& outcome) {
  Table table({"JOB", "TEAM", "STATE", "SUBMITTED", "START", "END", "ATTEMPTS", "NODE", "GPUS",
               "COST", "REASON"});
  for (const reports::JobRecord& job : outcome.jobs) table.add(row_of(job));
  return table.render() + "\n" + to_text(outcome.summary);
}

}  // namespace gpuyard::sim

namespace gpuyard::codec {

using namespace sim;
using reports::Spending;

namespace {

// The fields of the Figures that `path` leads to, and then `fields`.
template <auto... path>
std::vector<Field> with_figures(std::vector<Field> fields) {
  fields.insert(
      fields.begin(),
      {
          field<path..., &Figures::jobs>("jobs"),
          field<path..., &Figures::card_seconds>("card_seconds"),
          field<path..., &Figures::utilization>("utilization"),
          field<path..., &Figures::mean_wait>("mean_wait"),
          field<path..., &Figures::median_wait>("median_wait"),
          field<path..., &Figures::p95_wait>("p95_wait"),
          field<path..., &Figures::longest_wait>("longest_wait"),
          field<path..., &Figures::mean_completion>("mean_completion"),
          field<path..., &Figures::evictions>("evictions"),
          field<path..., &Figures::lost_card_seconds>("lost_card_seconds"),
          field<path..., &Figures::cost>("cost"),
          field<path..., &Figures::makespan>("makespan"),
          field<path..., &Figures::spent, &Spending::card_cost>("card_cost"),
          field<path..., &Figures::spent, &Spending::egress>("egress"),
          field<path..., &Figures::spent, &Spending::unpriced_card_seconds>(
              "unpriced_card_seconds"),
          field<path..., &Figures::spent, &Spending::kwh>("kwh"),
          field<path..., &Figures::spent, &Spending::electricity>("electricity"),
          field<path..., &Figures::spent, &Spending::saved>("saved"),
          field<path..., &Figures::spent, &Spending::electricity_saved>("electricity_saved"),
          field<path..., &Figures::spent, &Spending::moves>("moves"),
          field<path..., &Figures::spent, &Spending::deadlines_met>("deadlines_met"),
          field<path..., &Figures::spent, &Spending::deadlines_missed>("deadlines_missed"),
      });
  return fields;
}

}  // namespace

const Type& describe(Tag<Figures> /*unused*/) {
  static const Record type("Figures", with_figures({}));
  return type;
}

const Type& describe(Tag<Summary> /*unused*/) {
  static const Record type("Summary", with_figures<&Summary::pool>({
                                          field<&Summary::end>("end"),
                                          field<&Summary::cards>("cards"),
                                          field<&Summary::currency>("currency"),
                                          field<&Summary::teams>("teams"),
                                      }));
  return type;
}

const Type& describe(Tag<SimOutcome> /*unused*/) {
  static const Record type("Simulation", {
                                             field<&SimOutcome::jobs>("jobs"),
                                             field<&SimOutcome::summary>("summary"),
                                         });
  return type;
}

}  // namespace gpuyard::codec
