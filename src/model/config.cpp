#include "model/config.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard {
namespace {

template <class AnyConfig, class Visit>
void visit_collection(AnyConfig& config, Kind kind, Visit visit) {
  if (kind == Kind::cluster) visit(config.clusters);
  if (kind == Kind::team) visit(config.teams);
  if (kind == Kind::user) visit(config.users);
  if (kind == Kind::gpu_model) visit(config.models);
  if (kind == Kind::allotment) visit(config.allotments);
  if (kind == Kind::booking) visit(config.bookings);
  if (kind == Kind::environment) visit(config.environments);
  if (kind == Kind::secret) visit(config.secrets);
  if (kind == Kind::profile) visit(config.profiles);
  if (kind == Kind::policy) visit(config.policies);
  if (kind == Kind::dataset) visit(config.datasets);
  if (kind == Kind::link) visit(config.links);
  if (kind == Kind::service) visit(config.services);
  if (kind == Kind::knowledge) visit(config.knowledge);
  if (kind == Kind::receiver) visit(config.receivers);
}

}  // namespace

Config::Config(const Catalog& builtin_models) : builtin(&builtin_models), catalog(*builtin) {
  for (const Policy& policy : builtin_policies()) policies.emplace(policy.name, policy);
}

void Config::put(const Setting& setting) {
  if (const auto* given = std::get_if<Pool>(&setting)) pool = *given;
  const auto* model = std::get_if<GpuModel>(&setting);
  const std::string key = model != nullptr ? model_key(model->name) : name_of(setting);
  visit_collection(*this, kind_of(setting),
                   [&]<class T>(ByName<T>& named) { named[key] = std::get<T>(setting); });
  if (model != nullptr) catalog.add(*model, builtin);
}

void Config::erase(Kind kind, const std::string& name) {
  const std::string key = kind == Kind::gpu_model ? model_key(name) : name;
  visit_collection(*this, kind, [&](auto& named) { named.erase(key); });
  for (const Policy& policy : builtin_policies()) policies.emplace(policy.name, policy);
  if (kind != Kind::gpu_model) return;
  catalog = *builtin;
  for (const auto& [_, model] : models) catalog.add(model, builtin);
}

const Policy& Config::policy(std::string_view name) const {
  const auto found = policies.find(name);
  return (found != policies.end() ? found : policies.find(default_policy))->second;
}

const Profile* Config::profile(const std::optional<std::string>& name,
                               std::string_view team) const {
  const auto found = name ? profiles.find(*name) : profiles.end();
  if (found == profiles.end() || (found->second.team && found->second.team != team)) return nullptr;
  return &found->second;
}

std::vector<const Team*> Config::lineage(std::string_view team) const {
  std::vector<const Team*> line;
  for (auto at = teams.find(team);
       at != teams.end() && std::ranges::count(line, &at->second) == 0;) {
    line.push_back(&at->second);
    at = at->second.department ? teams.find(*at->second.department) : teams.end();
  }
  return line;
}

std::vector<Setting> Config::all(Kind kind) const {
  std::vector<Setting> settings;
  if (kind == Kind::pool) settings.emplace_back(pool);
  if (kind == Kind::gpu_model) {
    for (const std::string& name : catalog.names()) {
      if (const GpuModel* model = catalog.find(name)) settings.emplace_back(*model);
    }
    return settings;
  }
  visit_collection(*this, kind, [&](const auto& named) {
    for (const auto& entry : named) settings.emplace_back(entry.second);
  });
  return settings;
}

std::optional<Setting> Config::find(Kind kind, const std::string& name) const {
  if (kind == Kind::pool) return pool;
  std::optional<Setting> setting;
  if (kind == Kind::gpu_model) {
    if (const GpuModel* model = catalog.find(name)) setting = *model;
    return setting;
  }
  visit_collection(*this, kind, [&](const auto& named) {
    if (const auto found = named.find(name); found != named.end()) setting = found->second;
  });
  return setting;
}

Result<Setting> Config::get(Kind kind, const std::string& name) const {
  if (auto setting = find(kind, name)) return *std::move(setting);
  std::vector<std::string> known;
  for (const Setting& setting : all(kind)) known.push_back(name_of(setting));
  return fail(Fault::not_found, "no {} {}{}", folded(to_text(kind)), quoted(name),
              did_you_mean(name, known));
}

}  // namespace gpuyard
