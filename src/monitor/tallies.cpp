#include "monitor/tallies.h"

#include <algorithm>

namespace gpuyard::monitor {

double share_held(const reports::GpuRecord& card) {
  const std::int64_t total_mib = std::max<std::int64_t>(card.device.total_mib.value_or(0), 1);
  std::int64_t held_mib = 0;
  for (const reports::Holder& holder : card.holders)
    held_mib += holder.slice_mib.value_or(total_mib);
  return static_cast<double>(std::min(held_mib, total_mib)) / static_cast<double>(total_mib);
}

reports::Balance sum_of(const std::map<std::string, reports::Balance>& by_key) {
  reports::Balance sum;
  for (const auto& [_, one] : by_key) {
    sum.quota += one.quota;
    sum.used += one.used;
    sum.lent += one.lent;
    sum.borrowed += one.borrowed;
    sum.common += one.common;
  }
  return sum;
}

}  // namespace gpuyard::monitor
