#include "cli/cost_text.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "cli/figures.h"
#include "cli/output.h"

namespace gpuyard::cli {
namespace {

using reports::AttemptRecord;
using reports::JobRecord;

std::string percent_text(std::optional<double> share) {
  return share ? text("{:.0f}%", *share * 100) : "-";
}

std::string with_error(const std::string& outcome, std::optional<double> error) {
  return error ? text("{} ({:+.0f}%)", outcome, *error * 100) : outcome;
}

std::string span_text(std::optional<Duration> span) {
  return span ? rough_duration(*span) : "-";
}

std::string predicted_cost(const Quote& quote) {
  if (!quote.hourly || quote.price_assumed) return "not priced";
  if (!quote.cost) return "-";
  const Money cards = *quote.cost - quote.egress.value_or(Money{});
  return cards <= Money{} && quote.hourly != Money{} ? "under 0.01" : cell(cards);
}

std::string predictions_text(const std::vector<AttemptRecord>& attempts) {
  Table table({"ATTEMPT", "CLUSTER", "PREDICTED RATE", "RATE", "PREDICTED TIME", "TIME",
               "PREDICTED COST", "COST"});
  bool any = false;
  for (const AttemptRecord& attempt : attempts) {
    if (!attempt.prediction || (!attempt.prediction->run && !attempt.prediction->rate)) continue;
    any = true;
    const Quote& quote = *attempt.prediction;
    table.add(
        {cell(attempt.number), attempt.cluster,
         amount_text(quote.rate) + (quote.rate && !quote.measured ? " (estimate)" : ""),
         amount_text(attempt.headway.value_or(Headway{}).rate),
         span_text(quote.run) + (quote.run && !quote.measured ? " (estimate)" : ""),
         with_error(span_text(std::chrono::seconds(attempt.charged_seconds)), attempt.run_error),
         predicted_cost(quote), with_error(cell(attempt.cost), attempt.cost_error)});
  }
  return any ? "\n" + table.render() : "";
}

std::string headway_text(const std::vector<AttemptRecord>& attempts) {
  Table table(
      {"ATTEMPT", "DONE", "RATE", "STEP", "WARM-UP", "CARD USE", "MEMORY", "COMMUNICATION"});
  bool any = false;
  for (const AttemptRecord& attempt : attempts) {
    const Headway seen = attempt.headway.value_or(Headway{});
    if (seen == Headway{}) continue;
    any = true;
    table.add({cell(attempt.number), amount_text(seen.done),
               amount_text(seen.rate) + (seen.rate ? "/s" : ""),
               amount_text(seen.step_seconds) + (seen.step_seconds ? "s" : ""),
               span_text(seen.warm_up), percent_text(seen.card_use),
               seen.memory_use ? rough_size(*seen.memory_use) : "-",
               percent_text(seen.communication)});
  }
  return any ? "\n" + table.render() : "";
}

std::string transfers_text(const std::vector<Transfer>& transfers) {
  if (transfers.empty()) return "";
  Table table({"DATASET", "TO NODE", "CLUSTER", "SIZE", "EGRESS", "AT"});
  for (const Transfer& transfer : transfers) {
    table.add({transfer.dataset, transfer.node, transfer.cluster, rough_size(transfer.bytes),
               cell(transfer.cost), moment(transfer.at)});
  }
  return "\n" + table.render();
}

std::string work_text(const JobRecord& job) {
  const std::string unit = job.unit.value_or("units");
  if (!job.spent.done) return text("{} {}", amount_text(job.work), unit);
  if (!job.work) return text("{} {} done", amount_text(job.spent.done), unit);
  return text("{} of {} {} done", amount_text(job.spent.done), amount_text(job.work), unit);
}

std::string cost_text(const JobRecord& job) {
  if (job.priced == false)
    return job.cost == Money{} ? "not priced" : text("{}, and cards that are not priced", job.cost);
  if (job.spent.egress == Money{}) return cell(job.cost);
  return text("{}, of which {} is egress", job.cost, job.spent.egress);
}

}  // namespace

std::string amount_text(std::optional<double> amount) {
  if (!amount) return "-";
  return std::abs(*amount) >= 100 ? text("{:.0f}", *amount) : text("{:.3g}", *amount);
}

void add_aims(const JobRecord& job, Table& table) {
  if (!job.clusters.empty()) table.add({"Clusters", joined(job.clusters, ", ")});
  if (!job.data.empty()) table.add({"Data", joined(job.data, ", ")});
  if (job.profile) table.add({"Profile", *job.profile});
  if (job.work || job.spent.done) table.add({"Work", work_text(job)});
  if (job.deadline) {
    const char* verdict = job.deadline_met.value_or(false) ? ", met" : ", missed";
    table.add(
        {"Deadline", moment(from_unix_seconds(*job.deadline)) + (job.deadline_met ? verdict : "")});
  }
  if (job.flexible) table.add({"Flexible", "yes: it may wait for cheaper hours"});
  if (job.movable) table.add({"Movable", "yes: it may be paused or moved where that pays"});
  if (job.max_cost) table.add({"Max cost", cell(job.max_cost)});
}

void add_costs(const JobRecord& job, Table& table) {
  const reports::Spending& spent = job.spent;
  table.add({"Cost", cost_text(job)});
  if (job.cost_per_million) {
    table.add(
        {"Cost of work", text("{} per million {}; {} for 1 {}", cents_cell(job.cost_per_million),
                              cell(job.unit), amount_text(job.work_per_money), job.currency)});
  }
  if (spent.kwh) {
    table.add({"Electricity",
               text("{} kWh, {}", amount_text(spent.kwh),
                    spent.electricity ? "costing " + cell(spent.electricity) : "not priced")});
  }
  if (!spent.saved || !job.put_off_at) return;
  table.add(
      {"Saved",
       text("{}{}, against a run without a break from {}", *spent.saved,
            spent.electricity_saved ? text(" ({} on electricity)", *spent.electricity_saved) : "",
            moment(from_unix_seconds(*job.put_off_at)))});
}

std::string outcomes_text(const JobRecord& job) {
  return predictions_text(job.attempts) + headway_text(job.attempts) +
         transfers_text(job.transfers);
}

}  // namespace gpuyard::cli
