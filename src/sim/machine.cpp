#include "sim/machine.h"

#include <algorithm>

namespace gpuyard::sim {

std::vector<AttemptReport> Machine::obey(const control::Order& order, Time now) {
  if (const auto* launch = std::get_if<Launch>(&order.what)) {
    if (forgotten_.contains(launch->attempt)) return {forgotten_.at(launch->attempt)};
    if (!runs_.contains(launch->attempt)) start(*launch, now);
    return {runs_.at(launch->attempt).report};
  }
  if (const auto* stopping = std::get_if<control::StopOrder>(&order.what)) {
    if (forgotten_.contains(stopping->attempt)) return {forgotten_.at(stopping->attempt)};
    const AttemptReport never_began{stopping->attempt, {}, AttemptEnd{now, Ending::stopped}};
    Run& run = runs_.try_emplace(stopping->attempt, Run{.report = never_began}).first->second;
    if (run.report.end) return {run.report};
    stop(run, Ending::stopped, stopping->grace, now);
  }
  if (const auto* forget = std::get_if<control::ForgetOrder>(&order.what)) {
    if (const auto run = runs_.extract(forget->attempt)) {
      INVARIANT(run.mapped().report.end.has_value());
      forgotten_.emplace(forget->attempt, run.mapped().report);
    }
  }
  return {};
}

void Machine::start(const Launch& launch, Time now) {
  const Work& work = workload_->at(launch.attempt.job);
  Run& run = runs_[launch.attempt];
  run = {.report = {launch.attempt, now},
         .cards = launch.devices,
         .working_from = now + (launch.attempt.number > 1 ? work.script.restart : 0s)};
  if (const auto length = work.script.runs->length) {
    run.due = {run.working_from + std::max(*length - work.done, Duration{}), Ending::exited,
               work.script.exit_code};
  }
  if (launch.time_limit) stop(run, Ending::timed_out, launch.grace, now + *launch.time_limit);
}

// Work ends at the signal, and the process a little later.
void Machine::stop(Run& run, Ending how, Duration grace, Time at) {
  constexpr int terminated = 128 + 15;
  constexpr int killed = 128 + 9;
  const bool done_by_then = run.due && run.due->how == Ending::exited && run.due->at <= at;
  if (done_by_then || run.signalled.value_or(Time::max()) <= at) return;
  const Duration lingers = workload_->at(run.report.attempt.job).script.exits_after;
  run.signalled = at;
  run.due = {at + std::min(lingers, grace), how, lingers > grace ? killed : terminated};
}

void Machine::end(Run& run, const AttemptEnd& end) {
  run.report.end = end;
  Work& work = workload_->at(run.report.attempt.job);
  const Time worked_until = std::min(end.at, run.signalled.value_or(end.at));
  if (work.checkpoint) work.done += std::max(worked_until - run.working_from, Duration{});
}

std::vector<AttemptReport> Machine::run_until(Time now) {
  std::vector<AttemptReport> reports;
  for (auto& [_, run] : runs_) {
    if (run.report.end || !run.due || run.due->at > now) continue;
    end(run, *run.due);
    reports.push_back(run.report);
  }
  return reports;
}

void Machine::crash(Time now) {
  for (auto& [_, run] : runs_) {
    if (!run.report.end)
      end(run, {.at = now, .how = Ending::vanished, .detail = "its node went down"});
  }
}

std::optional<Time> Machine::next_end() const {
  std::optional<Time> next;
  for (const auto& [_, run] : runs_) {
    if (!run.report.end && run.due) next = std::min(next.value_or(Time::max()), run.due->at);
  }
  return next;
}

control::Account Machine::account() const {
  control::Account account{inventory_};
  for (const auto& [_, run] : runs_) account.attempts.push_back(run.report);
  return account;
}

std::vector<std::string> Machine::cards_in_use() const {
  std::vector<std::string> cards;
  for (const auto& [_, run] : runs_) {
    if (!run.report.end) cards.insert(cards.end(), run.cards.begin(), run.cards.end());
  }
  return cards;
}

}  // namespace gpuyard::sim
