// `report inventory`: which cards exist, who used them, and what pooling them would save.
#pragma once

#include "stock/report.h"
#include "stock/tally.h"

namespace gpuyard::stock {

class InventoryReport {
 public:
  // `config` must outlast it.
  explicit InventoryReport(const Config& config)
      : config_(&config), real_(config, false), simulated_(config, true) {}

  [[nodiscard]] bool adopt(const Config& config);  // as a Tally does
  void enrol(const census::Sighting& node);
  void add(const Hour& hour);
  void add_unread_hours(int count) { unread_hours_ += count; }
  // The period is widened to whole hours, as far as they have passed.
  Report finish(std::int64_t from, std::int64_t to, Language language, Time now) const;

 private:
  const Config* config_;
  Tally real_;
  Tally simulated_;
  int unread_hours_ = 0;
};

}  // namespace gpuyard::stock
