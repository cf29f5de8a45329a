#include "devices/nvidia/fields.h"

#include <algorithm>
#include <initializer_list>

#include "devices/nvidia/card.h"
#include "devices/tool_text.h"

namespace gpuyard::devices::nvidia {
namespace {

// What one value is called in different forms and releases, the preferred name first.
using Names = std::initializer_list<std::string_view>;

std::optional<std::string> word(const Fields& fields, Names names) {
  for (const std::string_view name : names) {
    const auto found = fields.find(name);
    if (found != fields.end() && is_reading(found->second)) return found->second;
  }
  return std::nullopt;
}

std::optional<double> number(const Fields& fields, std::string_view unit, Names names) {
  return number_in(word(fields, names).value_or(""), unit);
}

std::optional<std::int64_t> amount(const Fields& fields, std::string_view unit, Names names) {
  const auto value = number(fields, unit, names);
  if (!value || *value < 0) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<bool> mode(const Fields& fields, Names names) {
  const auto value = word(fields, names);
  if (value != "Enabled" && value != "Disabled") return std::nullopt;
  return value == "Enabled";
}

// Whether any of these flags is set, or any of these counters is above zero.
bool any_raised(const Fields& fields, Names names) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    return word(fields, {name}) == "Yes" || number(fields, "", {name}) > 0;
  });
}

std::optional<std::int64_t> total_mib(const Fields& fields) {
  const auto total =
      amount(fields, "MiB", {"memory.total", "fb_memory_usage/total", "DCGM_FI_DEV_FB_TOTAL"});
  if (total) return total;
  // By default dcgm-exporter gives only the parts.
  const auto used = amount(fields, "", {"DCGM_FI_DEV_FB_USED"});
  const auto free = amount(fields, "", {"DCGM_FI_DEV_FB_FREE"});
  const auto reserved = amount(fields, "", {"DCGM_FI_DEV_FB_RESERVED"});
  if (!used || !free || !reserved) return std::nullopt;
  return *used + *free + *reserved;
}

Readings readings_of(const Fields& fields) {
  return {
      .used_mib =
          amount(fields, "MiB", {"memory.used", "fb_memory_usage/used", "DCGM_FI_DEV_FB_USED"}),
      .utilization_percent =
          number(fields, "%", {"utilization.gpu", "utilization/gpu_util", "DCGM_FI_DEV_GPU_UTIL"}),
      .temperature_c =
          number(fields, "C", {"temperature.gpu", "temperature/gpu_temp", "DCGM_FI_DEV_GPU_TEMP"}),
      .power_w = number(
          fields, "W",
          {"power.draw", "power.draw.average", "power.draw.instant", "power_readings/power_draw",
           "gpu_power_readings/power_draw", "gpu_power_readings/average_power_draw",
           "gpu_power_readings/instant_power_draw", "DCGM_FI_DEV_POWER_USAGE"}),
      .power_limit_w = number(fields, "W",
                              {"power.limit", "enforced.power.limit", "power_readings/power_limit",
                               "gpu_power_readings/current_power_limit"}),
  };
}

Symptoms symptoms_of(const Fields& fields) {
  // A broken card shows these in place of its readings.
  const bool unanswering = std::ranges::any_of(fields, [](const auto& field) {
    return field.second.find("GPU requires reset") != std::string::npos ||
           field.second.find("GPU is lost") != std::string::npos;
  });
  return {
      .needs_recovery =
          unanswering || word(fields, {"gpu_recovery_action"}).value_or("None") != "None" ||
          any_raised(fields, {"reset_status.reset_required", "gpu_reset_status/reset_required"}),
      .remap_failed =
          any_raised(fields, {"remapped_rows.failure", "remapped_rows/remapped_row_failure",
                              "DCGM_FI_DEV_ROW_REMAP_FAILURE"}),
      .repair_pending =
          any_raised(fields, {"remapped_rows.pending", "remapped_rows/remapped_row_pending",
                              "retired_pages.pending", "retired_pages/pending_retirement"}),
      .uncorrected_errors = any_raised(
          fields,
          {"ecc.errors.uncorrected.volatile.total", "ecc_errors/volatile/double_bit/total",
           "ecc_errors/volatile/dram_uncorrectable", "ecc_errors/volatile/sram_uncorrectable",
           "ecc_errors/volatile/sram_uncorrectable_parity",
           "ecc_errors/volatile/sram_uncorrectable_secded"}),
  };
}

}  // namespace

Card card_of(const Fields& fields, int position) {
  Card card;
  Device& device = card.device;
  device.pci =
      pci_address(word(fields, {"pci.bus_id", "pci/pci_bus_id", "pci_bus_id"}).value_or(""));
  device.uuid = word(fields, {"uuid", "UUID"}).value_or(device.pci.value_or(""));
  device.index = static_cast<int>(amount(fields, "", {"index", "gpu"}).value_or(position));
  device.reported_name = word(fields, {"name", "product_name", "modelName"}).value_or("");
  device.total_mib = total_mib(fields);
  device.driver = word(fields, {"driver_version", "DCGM_FI_DRIVER_VERSION"});
  device.compute_capability = word(fields, {"compute_cap"});
  device.ecc = mode(fields, {"ecc.mode.current", "ecc_mode/current_ecc"});
  device.partitioned = mode(fields, {"mig.mode.current", "mig_mode/current_mig"});
  device.readings = readings_of(fields);
  device.health = health_of(symptoms_of(fields), device.readings);
  if (const auto minor = amount(fields, "", {"minor_number"})) {
    card.files = {device_file(static_cast<std::uint32_t>(*minor))};
  }
  return card;
}

}  // namespace gpuyard::devices::nvidia
