// The card models that a pool knows, and how names and real cards are matched to them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/device.h"

namespace gpuyard {

struct GpuModel {
  std::string name;
  Vendor vendor = Vendor::nvidia;
  std::optional<std::string> family;
  Bytes memory;                          // as sold
  std::optional<Bytes> reported_memory;  // as its driver counts, if that differs
  // What drivers call it, with the form that each name implies.
  std::map<std::string, std::optional<Form>> reported_names;

  bool operator==(const GpuModel&) const = default;
};

// The spelling under which model names are compared: no case, spaces or hyphens.
std::string model_key(std::string_view name);

class Catalog {
 public:
  // Replaces a model of the same name.
  void add(GpuModel model);

  const GpuModel* find(std::string_view name) const;
  // The model of this name, or else the members of this family, smallest first.
  std::vector<const GpuModel*> matching(std::string_view name) const;
  // Every model and family.
  std::vector<std::string> names() const;

  // Sets the card's model, family, form and nominal memory from its reported name and size. A card
  // that matches nothing keeps the name that it reports.
  void identify(Device& device) const;

 private:
  std::map<std::string, GpuModel> models_;  // by key
};

}  // namespace gpuyard
