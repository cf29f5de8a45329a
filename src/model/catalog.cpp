#include "model/catalog.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/text.h"

namespace gpuyard {
namespace {

// Drivers keep up to an eighth of a card for themselves; a size further off is another product.
constexpr std::int64_t size_tolerance_divisor = 8;

// Whether the model goes by this name; if so, `form` is what the name implies.
bool goes_by(const GpuModel& model, const std::string& key, std::optional<Form>& form) {
  for (const auto& [name, implied] : model.reported_names) {
    if (model_key(name) != key) continue;
    form = implied;
    return true;
  }
  return model_key(model.name) == key;
}

}  // namespace

std::string model_key(std::string_view name) {
  std::string key = folded(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  return key;
}

void Catalog::add(GpuModel model) {
  const std::string key = model_key(model.name);
  models_.insert_or_assign(key, std::move(model));
}

const GpuModel* Catalog::find(std::string_view name) const {
  const auto found = models_.find(model_key(name));
  return found == models_.end() ? nullptr : &found->second;
}

std::vector<const GpuModel*> Catalog::matching(std::string_view name) const {
  if (const GpuModel* exact = find(name)) return {exact};
  const std::string key = model_key(name);
  std::vector<const GpuModel*> members;
  for (const auto& [_, model] : models_) {
    if (model.family && model_key(*model.family) == key) members.push_back(&model);
  }
  std::ranges::stable_sort(members, {}, &GpuModel::memory);
  return members;
}

std::vector<std::string> Catalog::names() const {
  std::set<std::string> all;
  for (const auto& [_, model] : models_) {
    all.insert(model.name);
    if (model.family) all.insert(*model.family);
  }
  return {all.begin(), all.end()};
}

void Catalog::identify(Device& device) const {
  const std::string key = model_key(device.reported_name);
  const GpuModel* best = nullptr;
  std::int64_t best_gap = 0;
  for (const auto& [_, model] : models_) {
    std::optional<Form> form = device.form;
    if (model.vendor != device.vendor || !goes_by(model, key, form)) continue;
    const std::int64_t expected = in_mib(model.reported_memory.value_or(model.memory));
    const std::int64_t gap = std::abs(device.total_mib.value_or(expected) - expected);
    if (gap > expected / size_tolerance_divisor || (best != nullptr && gap >= best_gap)) continue;
    best = &model;
    best_gap = gap;
    device.form = form;
  }
  if (best != nullptr) {
    device.model = best->name;
    device.family = best->family;
    device.nominal_memory = best->memory;
  } else {
    device.model = device.reported_name;
    device.family.reset();
    device.nominal_memory = gib((device.total_mib.value_or(0) + 1023) / 1024);
  }
}

}  // namespace gpuyard
