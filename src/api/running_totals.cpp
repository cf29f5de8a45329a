#include "api/running_totals.h"

#include <algorithm>

#include "api/ledger_query.h"

namespace gpuyard::api {
namespace {

using reports::UsageKey;

constexpr std::size_t most_kept = 4;  // a month begins at another moment in each time zone

}  // namespace

struct RunningTotals::Total {
  explicit Total(std::int64_t from) : period{.from = from} {}

  Status read_to(std::int64_t row, store::Database& database) {
    if (!sums) {
      sums.emplace(std::vector{UsageKey::team, UsageKey::user, UsageKey::model, UsageKey::cluster},
                   period.from, period.to);
      last_row = 0;
    }
    const auto add = [&](std::int64_t at, const LedgerEntry& entry) {
      if (at <= row) sums->add(entry);
    };
    const std::int64_t before = std::exchange(last_row, row);
    return before == 0 ? store::ledger_during(database, period, row, add)
                       : store::ledger_after(database, before, row - before, add);
  }

  const store::Period period;
  std::mutex mutex;
  std::optional<reports::Usage> sums;
  std::int64_t last_row = 0;
};

std::shared_ptr<RunningTotals::Total> RunningTotals::total_since(std::int64_t from) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find(kept_, from, [](const auto& one) { return one->period.from; });
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    if (kept_.size() == most_kept) kept_.pop_back();
    kept_.push_front(std::make_shared<Total>(from));
  }
  return kept_.front();
}

Status RunningTotals::add_since(std::int64_t from, const Call& call, reports::Usage& sums) {
  const auto total = total_since(from);
  // Taken first, or another request could add rows that these books still have as owed.
  const std::scoped_lock lock(total->mutex);
  const Books books = TRY(books_now(call));
  const Status read = call.pool.store.read(
      [&](store::Database& database) { return total->read_to(books.last_row, database); });
  if (!read) total->sums.reset();
  TRY(read);

  const Wanted wanted{call};
  sums.add(*total->sums,
           [&](const reports::UsageRow& row) { return wanted(*row.user, *row.team); });
  for (const LedgerEntry& entry : books.owed) {
    if (wanted(entry.user, entry.team)) sums.add(entry);
  }
  return {};
}

}  // namespace gpuyard::api
