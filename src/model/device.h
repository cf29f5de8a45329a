// One record for a card of any vendor.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/units.h"

namespace gpuyard {

enum class Vendor : std::uint8_t {
  nvidia,
  amd,
  ascend,
  hygon,
  mthreads,
  kunlunxin,
  cambricon,
  metax,
  iluvatar
};
constexpr auto names_of(Vendor /*unused*/) {
  return names("nvidia", "amd", "ascend", "hygon", "mthreads", "kunlunxin", "cambricon", "metax",
               "iluvatar");
}

// The programs that a card can run. `any` occurs only in requests.
enum class Runtime : std::uint8_t { cuda, rocm, cann, dtk, musa, xpu, neuware, maca, corex, any };
constexpr auto names_of(Runtime /*unused*/) {
  return names("cuda", "rocm", "cann", "dtk", "musa", "xpu", "neuware", "maca", "corex", "any");
}

// Each vendor has one runtime, and the two lists are in the same order.
constexpr Runtime runtime_of(Vendor vendor) {
  return static_cast<Runtime>(vendor);
}

enum class Form : std::uint8_t { pcie, sxm };
constexpr auto names_of(Form /*unused*/) {
  return names("pcie", "sxm");
}

enum class Health : std::uint8_t { ok, warning, failed, unknown };
constexpr auto names_of(Health /*unused*/) {
  return names("ok", "warning", "failed", "unknown");
}

// What changes from moment to moment. A reading that is missing is never 0.
struct Readings {
  std::optional<std::int64_t> used_mib;
  std::optional<double> utilization_percent;
  std::optional<double> temperature_c;
  std::optional<double> power_w;
  std::optional<double> power_limit_w;

  bool operator==(const Readings&) const = default;
};

struct Device {
  std::string uuid;  // its identity; the PCI address where the vendor gives no UUID
  int index = 0;     // its place in the node's list, for people only
  Vendor vendor = Vendor::nvidia;
  std::string reported_name;
  std::optional<std::int64_t> total_mib;
  std::optional<std::string> pci;  // 0000:9b:00.0
  std::optional<std::string> driver;
  std::optional<std::string> compute_capability;
  std::optional<bool> ecc;
  std::optional<bool> partitioned;  // MIG is on, so it cannot be used as a whole card
  Health health = Health::unknown;
  bool simulated = false;
  Readings readings;

  // Filled in by Catalog::identify.
  std::string model;
  std::optional<std::string> family;
  std::optional<Form> form;
  Bytes nominal_memory;

  bool operator==(const Device&) const = default;
};

}  // namespace gpuyard
