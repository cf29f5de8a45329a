// A catalog of a few models, and simulated machines and requests written as short strings.
#pragma once

#include "model/catalog.h"
#include "model/gpu_request.h"
#include "model/simulation.h"
#include "support/checks.h"

namespace gpuyard {

inline const Catalog& small_catalog() {
  static const Catalog catalog = [] {
    Catalog models;
    models.add({.name = "A100-40G", .family = "A100", .memory = gib(40)});
    models.add({.name = "A100-80G", .family = "A100", .memory = gib(80)});
    models.add({.name = "T4", .memory = gib(16)});
    models.add({.name = "910B-64G", .vendor = Vendor::ascend, .memory = gib(64)});
    return models;
  }();
  return catalog;
}

// With 64 CPUs and 512G of RAM. Each of `cards` is "MODEL:COUNT".
inline Inventory machine_with(const std::string& name, std::vector<std::string> cards) {
  return must(simulated_inventory({.name = name, .gpus = std::move(cards)}, name, small_catalog()));
}

inline GpuRequest gpus(std::string_view request) {
  return must(parse_gpu_request(request));
}

}  // namespace gpuyard
