// `report inventory`: which cards exist, who used them, and what pooling them would save.
#pragma once

#include "stock/report.h"
#include "stock/tally.h"

namespace gpuyard::stock {

class InventoryReport {
 public:
  // `config` must outlast it. The period is widened to whole hours, as far as they have passed.
  InventoryReport(const Config& config, std::int64_t from, std::int64_t to)
      : config_(config), from_(from), to_(to), real_(config, false), simulated_(config, true) {}

  // All nodes come before any hour.
  void enrol(const census::Sighting& node);
  void add(const Hour& hour);
  Report finish(Language language, int unread_hours, Time now) const;

 private:
  const Config& config_;
  std::int64_t from_;
  std::int64_t to_;
  Tally real_;
  Tally simulated_;
};

}  // namespace gpuyard::stock
