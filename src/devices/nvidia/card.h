// What holds for an NVIDIA card, whether NVML or a tool told of it.
#pragma once

#include <cstdint>

#include "devices/vendor.h"

namespace gpuyard::devices::nvidia {

struct Symptoms {
  bool needs_recovery = false;      // the driver asks for a reset or a reboot, or has lost the card
  bool remap_failed = false;        // bad memory that cannot be set aside
  bool repair_pending = false;      // bad memory that the next reset will set aside
  bool uncorrected_errors = false;  // since the driver was loaded
};

// Consumer cards report no symptoms at all, so a card that gives readings and shows none is well.
inline Health health_of(const Symptoms& symptoms, const Readings& readings) {
  if (symptoms.needs_recovery || symptoms.remap_failed) return Health::failed;
  if (symptoms.repair_pending || symptoms.uncorrected_errors) return Health::warning;
  return readings == Readings{} ? Health::unknown : Health::ok;
}

// /dev/nvidia<minor>. The minor number is not the card's index.
inline DeviceNumber device_file(std::uint32_t minor) {
  return {.major = 195, .minor = minor};
}

}  // namespace gpuyard::devices::nvidia
