// Adds up the record for the inventory.
//
// A large pool's week takes seconds. So the sums of its finished hours are made in the background
// as each hour turns, and a report of the last week adds only the hour under way to them.
#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "stock/inventory_report.h"
#include "stock/stocktaker.h"

namespace gpuyard::stock {

class Reckoner final : public census::Watcher {
 public:
  using Settings = std::shared_ptr<const Config>;

  // It comes after `taker` in a round. The sums of fewer card-hours than `worth_keeping` are made
  // afresh for each report.
  Reckoner(const Stocktaker& taker, std::function<Settings()> settings,
           std::int64_t worth_keeping = 20'000)
      : taker_(taker), settings_(std::move(settings)), worth_keeping_(worth_keeping) {}

  void begin_round(Time now) override;
  void see(const census::Sighting& /*node*/) override {}
  void end_round() override {}

  // With every hour of the period, and no node enrolled. For any thread.
  Result<InventoryReport> sum(const Settings& config, std::int64_t from, std::int64_t to);

 private:
  struct Kept {
    std::vector<std::int64_t> starts;
    std::vector<std::int64_t> missing;  // of those; each report tries them again
    Settings config;
    InventoryReport sums;
    std::int64_t card_hours = 0;
  };

  InventoryReport last_week(const Settings& config, const std::vector<std::int64_t>& starts,
                            const std::stop_token& stop = {});

  const Stocktaker& taker_;
  const std::function<Settings()> settings_;
  const std::int64_t worth_keeping_;
  std::int64_t hour_ = 0;  // of the last round

  std::mutex mutex_;  // held while summing, so that a second report waits for the first's sums
  std::unique_ptr<Kept> kept_;
  std::jthread ahead_;
};

}  // namespace gpuyard::stock
