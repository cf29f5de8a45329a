#include "stock/reckoner.h"

namespace gpuyard::stock {

void Reckoner::begin_round(Time now) {
  const std::int64_t hour = unix_seconds(now) / hour_s;
  if (std::exchange(hour_, hour) == hour) return;
  const std::int64_t to = unix_seconds(now) + 1;
  auto record = taker_.record_of(to - week_s, to);
  if (!record || record->finished.empty()) return;
  ahead_ = std::jthread([this, config = settings_(), starts = std::move(record->finished)](
                            const std::stop_token& stop) { last_week(config, starts, stop); });
}

InventoryReport Reckoner::last_week(const Settings& config, const std::vector<std::int64_t>& starts,
                                    const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (kept_ && kept_->starts == starts) {
    if (InventoryReport sums = kept_->sums; sums.adopt(*config)) return sums;
  }
  kept_.reset();
  InventoryReport sums(*config);
  std::int64_t card_hours = 0;
  const auto add = [&](const Hour& hour) {
    sums.add(hour);
    for (const auto& [_, node] : hour.nodes) card_hours += std::ssize(node.cards);
  };
  sums.add_unread_hours(taker_.recall(starts, add, stop));
  if (card_hours >= worth_keeping_ && !stop.stop_requested())
    kept_ = std::make_unique<Kept>(Kept{starts, config, sums});
  return sums;
}

Result<InventoryReport> Reckoner::sum(const Settings& config, std::int64_t from, std::int64_t to) {
  const auto [finished, under_way] = TRY(taker_.record_of(from, to));
  InventoryReport sums(*config);
  if (under_way && to - from == week_s) {
    sums = last_week(config, finished);
  } else {
    sums.add_unread_hours(taker_.recall(finished, [&](const Hour& hour) { sums.add(hour); }));
  }
  if (under_way) sums.add(*under_way);
  return sums;
}

}  // namespace gpuyard::stock
