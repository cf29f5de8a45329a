#include "stock/reckoner.h"

namespace gpuyard::stock {
namespace {

constexpr std::int64_t clock_slack_s = 60;  // a client counts a week back on its own clock

}  // namespace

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
  if (!kept_ || kept_->starts != starts || !kept_->sums.adopt(*config))
    kept_ = std::make_unique<Kept>(Kept{starts, starts, config, InventoryReport(*config)});
  kept_->config = config;
  const auto add = [&](const Hour& hour) {
    kept_->sums.add(hour);
    std::erase(kept_->missing, hour.start);
    for (const auto& [_, node] : hour.nodes) kept_->card_hours += std::ssize(node.cards);
  };
  const int unread = taker_.recall(std::vector(kept_->missing), add, stop);
  InventoryReport sums = kept_->sums;
  sums.add_unread_hours(unread);
  if (kept_->card_hours < worth_keeping_) kept_.reset();
  return sums;
}

Result<InventoryReport> Reckoner::sum(const Settings& config, std::int64_t from, std::int64_t to) {
  const auto [finished, under_way] = TRY(taker_.record_of(from, to));
  InventoryReport sums(*config);
  if (under_way && std::abs(to - from - week_s) <= clock_slack_s) {
    sums = last_week(config, finished);
  } else {
    sums.add_unread_hours(taker_.recall(finished, [&](const Hour& hour) { sums.add(hour); }));
  }
  if (under_way) sums.add(*under_way);
  return sums;
}

}  // namespace gpuyard::stock
