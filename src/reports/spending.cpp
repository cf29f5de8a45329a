#include "reports/spending.h"

#include <algorithm>
#include <cmath>

#include "codec/containers.h"
#include "model/ledger.h"
#include "sched/demand.h"

namespace gpuyard::reports {
namespace {

template <class T>
void add(std::optional<T>& sum, const std::optional<T>& more) {
  if (more) sum = sum.value_or(T{}) + *more;
}

void add(Errors& sum, const std::optional<double>& error) {
  if (error) sum = {sum.count + 1, sum.sum + std::abs(*error)};
}

bool is_simulated(const Attempt& attempt) {
  const auto& cards = attempt.placement().front().devices;
  return !cards.empty() && cards.front().simulated;
}

// A holding does not tell a price of 0 from none, but the prediction does.
bool is_priced(const Attempt& attempt, const Holding& card) {
  if (card.price != Money{}) return true;
  return !attempt.quotes.empty() && attempt.quotes[0].hourly && !attempt.quotes[0].price_assumed;
}

bool is_wholly_priced(const Job& job) {
  for (const Attempt& attempt : job.attempts) {
    if (!attempt.start) continue;
    for (const Member& member : attempt.placement()) {
      const auto priced = [&](const Holding& card) { return is_priced(attempt, card); };
      if (!std::ranges::all_of(member.devices, priced)) return false;
    }
  }
  return job.spec().gpus->count > 0;
}

// Of a member that began at the Unix second `start`, for its seconds from `from` up to `to`.
Spending use_of(const Attempt& attempt, const Member& member, std::int64_t start, std::int64_t from,
                std::int64_t to) {
  const auto charged = [&](const Holding& card) {
    return charge(card, to - start, attempt.tariff, start) -
           charge(card, from - start, attempt.tariff, start);
  };
  Spending use;
  for (const Holding& card : member.devices) {
    const double seconds = in_cards(card.share()) * static_cast<double>(to - from);
    use.card_cost += charged(card);
    use.card_seconds += seconds;
    if (!is_priced(attempt, card)) use.unpriced_card_seconds += seconds;
    if (card.power) add(use.kwh, {static_cast<double>(card.power->count) * seconds / 3.6e6});
    if (card.electricity > Money{}) {
      add(use.electricity, {charged({.memory_mib = card.memory_mib,
                                     .total_mib = card.total_mib,
                                     .price = *card.electricity})});
    }
  }
  return use;
}

struct Use {
  Spending spending;
  std::optional<double> share;  // of the attempt that lies in the window; nothing if none does
};

Use use_of(const Attempt& attempt, Time until, Window window) {
  Use use;
  std::int64_t all = 0;
  std::int64_t within = 0;
  for (std::size_t rank = 0; rank < attempt.placement().size(); ++rank) {
    const Part& part = attempt.parts[rank];
    if (!part.start) continue;
    const std::int64_t start = unix_seconds(*part.start);
    const std::int64_t seconds = charged_seconds(part, until);
    const std::int64_t from = std::max(start, window.from);
    const std::int64_t to = std::min(start + seconds, window.to);
    all += seconds;
    if (from >= to) continue;
    within += to - from;
    use.spending += use_of(attempt, attempt.placement()[rank], start, from, to);
  }
  if (within > 0) use.share = static_cast<double>(within) / static_cast<double>(all);
  if (all == 0 && attempt.start && window.has(*attempt.start)) use.share = 1;
  return use;
}

std::optional<double> reported_by(const Attempt& attempt) {
  return attempt.headway ? attempt.headway->done : std::nullopt;
}

// The part of `done` that is each attempt's. Without a checkpoint, only the last one's work counts.
std::vector<double> work_by_attempt(const Job& job, double done, Time until) {
  std::vector<double> work(job.attempts.size());
  std::optional<std::size_t> last;
  bool all_reported = true;
  double seconds = 0;
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (!job.attempts[i].start) continue;
    if (last) all_reported = all_reported && reported_by(job.attempts[*last]);
    last = i;
    seconds += static_cast<double>(charged_seconds(job.attempts[i], until));
  }
  if (!last) return work;
  double before = 0;
  for (std::size_t i = 0; i < *last && job.spec().checkpoint && seconds > 0; ++i) {
    const Attempt& attempt = job.attempts[i];
    work[i] = all_reported ? std::clamp(reported_by(attempt).value_or(0), before, done) - before
                           : done * static_cast<double>(charged_seconds(attempt, until)) / seconds;
    before = std::min(before + work[i], done);
  }
  work[*last] = done - before;
  return work;
}

// The same attempts are laid end to end from `put_off_at`, without the time that resuming took.
Spending savings_of(const Job& job, Time until) {
  Spending real;
  Spending unbroken;
  std::int64_t at = unix_seconds(*job.put_off_at);
  bool resumes = false;
  for (const Attempt& attempt : job.attempts) {
    if (!attempt.start || (attempt.end && *attempt.end <= *job.put_off_at)) continue;
    const Duration restart =
        resumes ? attempt.headway.value_or(Headway{}).warm_up.value_or(sched::Task{}.restart) : 0s;
    const auto useful = [&](std::int64_t seconds) {
      return std::max<std::int64_t>(seconds - restart / 1s, 0);
    };
    real += use_of(attempt, until, {}).spending;
    for (std::size_t rank = 0; rank < attempt.placement().size(); ++rank) {
      const std::int64_t seconds = useful(charged_seconds(attempt.parts[rank], until));
      unbroken += use_of(attempt, attempt.placement()[rank], at, at, at + seconds);
    }
    at += useful(charged_seconds(attempt, until));
    resumes = attempt.outcome == Outcome::moved;
  }
  Spending savings;
  if (real.card_seconds > real.unpriced_card_seconds)
    savings.saved = Saving{(unbroken.card_cost - real.card_cost).count};
  if (real.electricity && unbroken.electricity)
    savings.electricity_saved = Saving{(*unbroken.electricity - *real.electricity).count};
  return savings;
}

std::optional<Expense> end_of(const Job& job, Time until) {
  const auto met = deadline_met(job, until);
  Expense expense;
  if (job.put_off_at) expense.spending = savings_of(job, until);
  if (!met && !expense.spending.saved) return std::nullopt;
  if (met) ++(*met ? expense.spending.deadlines_met : expense.spending.deadlines_missed);
  if (job.attempts.empty()) return expense;
  expense.cluster = job.attempts.back().cluster;
  expense.simulated = is_simulated(job.attempts.back());
  return expense;
}

const Quote* testable_prediction(const Attempt& attempt) {
  const bool whole = attempt.outcome == Outcome::succeeded && attempt.start && attempt.end;
  return whole && !attempt.quotes.empty() ? &attempt.quotes.front() : nullptr;
}

std::optional<double> error_of(std::int64_t outcome, std::int64_t predicted) {
  if (predicted <= 0) return std::nullopt;
  return static_cast<double>(outcome - predicted) / static_cast<double>(predicted);
}

}  // namespace

std::string to_text(Saving saving) {
  return to_text(Money{saving.count});
}

std::optional<double> Errors::mean() const {
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

Spending& Spending::operator+=(const Spending& other) {
  card_cost += other.card_cost;
  egress += other.egress;
  card_seconds += other.card_seconds;
  unpriced_card_seconds += other.unpriced_card_seconds;
  add(done, other.done);
  priced_work += other.priced_work;
  cost_of_priced_work += other.cost_of_priced_work;
  add(kwh, other.kwh);
  add(electricity, other.electricity);
  add(saved, other.saved);
  add(electricity_saved, other.electricity_saved);
  moves += other.moves;
  deadlines_met += other.deadlines_met;
  deadlines_missed += other.deadlines_missed;
  run_errors = {run_errors.count + other.run_errors.count, run_errors.sum + other.run_errors.sum};
  cost_errors = {cost_errors.count + other.cost_errors.count,
                 cost_errors.sum + other.cost_errors.sum};
  return *this;
}

std::optional<Money> Spending::cost_per_million() const {
  constexpr double most = 9e18;
  if (priced_work <= 0) return std::nullopt;
  const double millionths = static_cast<double>(cost_of_priced_work.count) / priced_work * 1e6;
  if (millionths < 1 || millionths > most) return std::nullopt;
  return Money{std::llround(millionths)};
}

std::optional<double> Spending::work_per_money() const {
  if (priced_work <= 0 || cost_of_priced_work == Money{}) return std::nullopt;
  return priced_work * 1e6 / static_cast<double>(cost_of_priced_work.count);
}

std::vector<Expense> expenses_of(const Job& job, Time until, Window window) {
  std::vector<Expense> expenses;
  const std::optional<double> done = work_done(job);
  const std::vector<double> work =
      done ? work_by_attempt(job, *done, until) : std::vector<double>();
  for (std::size_t i = 0; i < job.attempts.size(); ++i) {
    const Attempt& attempt = job.attempts[i];
    auto [spending, share] = use_of(attempt, until, window);
    const bool ended = attempt.start && attempt.end && window.has(*attempt.end);
    if (!share && !ended) continue;
    if (done) spending.done = work[i] * share.value_or(0);
    if (ended) {
      spending.moves = attempt.outcome == Outcome::moved ? 1 : 0;
      add(spending.run_errors, run_error(attempt));
      add(spending.cost_errors, cost_error(attempt));
    }
    expenses.push_back({attempt.cluster, is_simulated(attempt), spending});
  }
  const bool simulated = !job.attempts.empty() && is_simulated(job.attempts.back());
  for (const Transfer& transfer : job.transfers) {
    if (window.has(transfer.at))
      expenses.push_back({transfer.cluster, simulated, {.egress = transfer.cost}});
  }
  if (done && is_wholly_priced(job)) {
    for (Expense& expense : expenses) {
      expense.spending.priced_work = expense.spending.done.value_or(0);
      expense.spending.cost_of_priced_work = expense.spending.cost();
    }
  }
  if (window.has(job.finished_at.value_or(until))) {
    if (auto end = end_of(job, until)) expenses.push_back(*std::move(end));
  }
  return expenses;
}

Spending spending_of(const Job& job, Time until) {
  Spending sum;
  for (const Expense& expense : expenses_of(job, until)) sum += expense.spending;
  return sum;
}

std::optional<double> work_done(const Job& job) {
  const std::optional<double>& work = job.spec().work;
  const bool succeeded = job.state == JobState::succeeded;
  for (auto attempt = job.attempts.rbegin(); attempt != job.attempts.rend(); ++attempt) {
    if (!attempt->start) continue;
    if (const auto done = reported_by(*attempt)) return done;
    if (succeeded || !job.spec().checkpoint) break;
  }
  if (!work || succeeded) return work;
  // What a job without reports has done is known only at its end.
  if (!finished(job.state)) return std::nullopt;
  return std::max(job.done.value_or(0), 0.0);
}

std::optional<bool> deadline_met(const Job& job, Time now) {
  if (!job.spec().deadline) return std::nullopt;
  if (unix_seconds(job.finished_at.value_or(now)) > unix_seconds(job.spec().deadline->at))
    return false;
  if (!finished(job.state) || job.state == JobState::cancelled) return std::nullopt;
  return job.state == JobState::succeeded;
}

std::optional<double> run_error(const Attempt& attempt) {
  const Quote* quote = testable_prediction(attempt);
  if (quote == nullptr || !quote->run) return std::nullopt;
  return error_of((*attempt.end - *attempt.start).count(), quote->run->count());
}

std::optional<double> cost_error(const Attempt& attempt) {
  const Quote* quote = testable_prediction(attempt);
  if (quote == nullptr || !quote->cost || quote->price_assumed) return std::nullopt;
  // Predictions are rounded to the cent, which is all that the error of a smaller one would show.
  constexpr Money least{500'000};
  const Money predicted = *quote->cost - quote->egress.value_or(Money{});
  if (predicted < least) return std::nullopt;
  return error_of(cost_of(attempt, *attempt.end).count, predicted.count);
}

}  // namespace gpuyard::reports

namespace gpuyard::codec {

const Type& describe(Tag<reports::Saving> /*unused*/) {
  using reports::Saving;
  static const ScalarType<Saving> type(
      "string",
      [](std::string_view input) -> Result<Saving> { return Saving{TRY(parse_decimal(input, 6))}; },
      printed<Saving>);
  return type;
}

}  // namespace gpuyard::codec
