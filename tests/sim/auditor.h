// What must hold in a pool whatever goes wrong. It watches the machines, the orders and the
// commits, and never the server's memory.
#pragma once

#include <set>

#include "sim/machine.h"
#include "sim/memory_store.h"

namespace gpuyard::sim {

inline constexpr const char* shared_cluster = "campus";
inline constexpr const char* shared_folder = "/home/li";

class Auditor {
 public:
  explicit Auditor(const MemoryStore& store) : store_(store) {}

  // A round looks at every machine, at one moment.
  void begin_round() { in_shared_folder_.clear(); }

  Status look_at(NodeId node, const Machine& machine) {
    std::set<std::string> busy;
    for (const std::string& card : machine.cards_in_use()) {
      if (!busy.insert(card).second) return wrong("card {} is in use twice", card);
    }
    for (const AttemptReport& report : machine.account().attempts) {
      if (report.started) TRY(look_at_run(node, report));
    }
    return {};
  }

  // Once they are in the store.
  Status look_at(const control::Changes& changes) {
    for (const LedgerEntry& entry : changes.ledger) TRY(look_at_entry(entry));
    for (const auto& [id, job] : changes.jobs) {
      if (finished_.contains(id)) return wrong("job {} changed after it had finished", id);
      if (finished(job.state)) finished_.insert(id);
      if (job.attempts.empty()) continue;
      TRY(check_dependencies(job));
      if (job.attempts.back().outcome == Outcome::lost)
        given_up_[job.attempts.back().id] = *job.attempts.back().end;
    }
    for (const control::Order& order : changes.orders) {
      if (const auto* forget = std::get_if<control::ForgetOrder>(&order.what)) {
        forgotten_.insert(forget->attempt);
      }
      const auto* launch = std::get_if<Launch>(&order.what);
      if (launch != nullptr && forgotten_.contains(launch->attempt)) {
        return wrong("attempt {} is launched after its node was told to forget it",
                     launch->attempt);
      }
    }
    return {};
  }

  // When every job has finished.
  Status close_books() {
    for (const auto& [id, job] : store_.jobs()) {
      int runs = 0;
      for (const Attempt& attempt : job.attempts) {
        TRY(check_bill(attempt));
        runs += int{runs_.contains(attempt.id)};
      }
      if (!job.spec().requeue && runs > 1 + job.spec().retries) {
        return wrong("job {} ran {} times, although it may not be requeued", id, runs);
      }
      if (job.state != JobState::succeeded) continue;
      const auto& end = runs_.at(job.attempts.back().id).report.end;
      if (!end || end->exit_code != 0) return wrong("job {} did not really succeed", id);
    }
    return {};
  }

 private:
  struct Run {
    NodeId node;
    AttemptReport report;
  };
  struct Bill {
    std::int64_t card_seconds = 0;
    Money amount;
  };
  using Periods = std::map<std::int64_t, std::int64_t>;  // from, to

  template <class... Args>
  static Failure wrong(std::string_view pattern, const Args&... arguments) {
    return fail(Fault::internal, pattern, arguments...);
  }

  static std::string span(std::optional<Time> from, std::optional<Time> to) {
    const auto moment = [](std::optional<Time> at) {
      return at ? decimal_text(at->time_since_epoch().count(), 3) : "?";
    };
    return text("{}..{}", moment(from), moment(to));
  }

  static bool add_if_apart(Periods& periods, const LedgerEntry& entry) {
    const auto later = periods.lower_bound(entry.to);
    if (later != periods.begin() && std::prev(later)->second > entry.from) return false;
    periods.emplace(entry.from, entry.to);
    return true;
  }

  Status look_at_run(NodeId node, const AttemptReport& report) {
    const AttemptId& id = report.attempt;
    Run& run = runs_.try_emplace(id, Run{node, report}).first->second;
    if (run.node != node || run.report.started != report.started) {
      return wrong("attempt {} started twice", id);
    }
    run.report = report;
    const Job& job = store_.jobs().at(id.job);
    const bool shared = job.attempts.at(id.number - 1).cluster == shared_cluster &&
                        job.spec().workdir == shared_folder;
    if (shared && !report.end && !in_shared_folder_.insert(id.job).second) {
      return wrong("job {} runs twice at once in a shared folder", id.job);
    }
    return {};
  }

  // An attempt keeps its cards, so if no card's second is billed twice, no attempt's is.
  Status look_at_entry(const LedgerEntry& entry) {
    if (entry.from >= entry.to) return wrong("an entry of {} is empty", entry.attempt);
    if (!add_if_apart(billed_[entry.card.uuid], entry)) {
      return wrong("a second of {} is billed twice, now to {}", entry.card.uuid, entry.attempt);
    }
    bills_[entry.attempt].card_seconds += entry.to - entry.from;
    bills_[entry.attempt].amount += entry.amount;
    return {};
  }

  Status check_dependencies(const Job& job) const {
    const auto& jobs = store_.jobs();
    for (const JobId& ref : job.submission->after) {
      for (auto at = jobs.lower_bound(ref); at != jobs.end() && ref.covers(at->first); ++at) {
        if (at->second.state == JobState::succeeded) continue;
        return wrong("job {} started although {} has not succeeded", job.id, at->first);
      }
    }
    return {};
  }

  Status check_bill(const Attempt& attempt) {
    const auto run = runs_.find(attempt.id);
    // Of a lost attempt the pool knows only when its node was last heard.
    if (attempt.outcome != Outcome::lost && run != runs_.end()) {
      const AttemptReport& truth = run->second.report;
      // What was billed when the attempt was given up stands, even if it then turns out to have
      // ended.
      const Time earliest = truth.end ? truth.end->at : Time::max();
      if (attempt.start != truth.started || attempt.end < earliest ||
          attempt.end > std::max(earliest, given_up_[attempt.id])) {
        return wrong("attempt {} is on record for {}, but ran {}", attempt.id,
                     span(attempt.start, attempt.end),
                     span(truth.started, truth.end ? std::optional(truth.end->at) : std::nullopt));
      }
    }
    if (attempt.start && run == runs_.end()) return wrong("attempt {} never ran", attempt.id);
    const std::int64_t seconds =
        attempt.start ? unix_seconds(*attempt.end) - unix_seconds(*attempt.start) : 0;
    Bill due;
    for (const Holding& card : attempt.granted.front().devices) {
      due.card_seconds += seconds;
      due.amount += Money{(card.price.count * seconds + 1800) / 3600};
    }
    const Bill& bill = bills_[attempt.id];
    if (bill.card_seconds == due.card_seconds && bill.amount == due.amount) return {};
    return wrong("attempt {} is billed {} for {}s, not {} for {}s", attempt.id, bill.amount,
                 bill.card_seconds, due.amount, due.card_seconds);
  }

  const MemoryStore& store_;
  std::map<AttemptId, Run> runs_;
  std::map<AttemptId, Bill> bills_;
  std::map<std::string, Periods> billed_;  // by card
  std::map<AttemptId, Time> given_up_;     // as of its node's last sign of life
  std::set<AttemptId> forgotten_;
  std::set<JobId> finished_;
  std::set<JobId> in_shared_folder_;
};

}  // namespace gpuyard::sim
