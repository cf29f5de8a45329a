// `report usage`: the sums of `gpuyard usage`, and the same day by day.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/settings.h"
#include "reports/usage.h"
#include "stock/calendar.h"

namespace gpuyard::stock {

struct UsageQuestion {
  std::vector<reports::UsageKey> by;  // the chart is by the first
  std::int64_t from = 0;              // 0: from the first entry
  std::int64_t to = 0;
  // These only say what its entries were chosen by.
  std::optional<std::string> team;
  std::optional<std::string> user;
  bool partial = false;  // the caller does not see everything
};

class UsageReport {
 public:
  UsageReport(const Pool& pool, UsageQuestion question);

  void add(const LedgerEntry& entry);
  // Its last section has the table.
  Report finish(Language language, Time now) const;

 private:
  Section days_section(const Report& report, bool simulated, bool priced) const;
  Grid totals_table(const std::vector<reports::UsageRow>& rows, const Speaker& say) const;

  Calendar calendar_;
  std::string currency_;
  UsageQuestion question_;
  reports::Usage totals_;
  std::map<std::int64_t, reports::Usage> days_;
  std::optional<std::int64_t> first_second_;
};

}  // namespace gpuyard::stock
