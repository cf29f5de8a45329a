#include "control/settings.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard::control {
namespace {

bool has_admin(const Config& config) {
  return std::ranges::any_of(config.users,
                             [](const auto& user) { return user.second.role == Role::admin; });
}

Status all_exist(const Config& config, Kind kind, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const auto found = config.get(kind, name); !found) {
      return invalid("{}", found.error().message);
    }
  }
  return {};
}

void adopt(State& state, Config next) {
  const bool models_changed = next.models != state.config->models;
  state.config = std::make_shared<Config>(std::move(next));
  state.queue.rules_changed();
  if (!models_changed) return;
  for (auto& [_, host] : state.hosts) {
    for (Device& device : host.node.inventory.devices) state.config->catalog.identify(device);
    host.regroup();
  }
}

// Something that could not do without the setting.
std::optional<std::string> user_of(const State& state, Kind kind, const std::string& name) {
  for (const auto& [id, job] : state.jobs) {
    if ((kind == Kind::team && job.submission->team() == name) ||
        (kind == Kind::user && job.submission->user == name)) {
      return text("job {} has not finished", id);
    }
  }
  for (const auto& [_, user] : state.config->users) {
    if (kind == Kind::team && belongs_to(user, name)) return text("{} is a member", user.name);
  }
  if (kind != Kind::cluster) return std::nullopt;
  for (const auto& [_, host] : state.hosts) {
    if (host.node.cluster == name) return text("node {} is in it", host.node.name);
  }
  for (const auto& [_, team] : state.config->teams) {
    if (team.clusters && std::ranges::count(*team.clusters, name) > 0) {
      return text("team {} lists it", team.name);
    }
  }
  return std::nullopt;
}

}  // namespace

Setting as_stored(const Config& config, Setting setting) {
  if (auto* pool = std::get_if<Pool>(&setting); pool != nullptr && !pool->default_runtime) {
    pool->default_runtime = config.pool.default_runtime;
  }
  if (auto* user = std::get_if<User>(&setting);
      user != nullptr && config.users.contains(user->name)) {
    user->number = config.users.at(user->name).number;
  }
  return setting;
}

Status check_references(const State& state, const Config& next, const Setting& setting) {
  if (const auto* user = std::get_if<User>(&setting)) {
    TRY(in_field("teams", all_exist(next, Kind::team, user->teams)));
    const auto before = state.config->users.find(user->name);
    if (before != state.config->users.end() && before->second.role == Role::admin &&
        !has_admin(next)) {
      return in_field("role", invalid("{} is the last admin; make another first", user->name));
    }
  }
  if (const auto* team = std::get_if<Team>(&setting); team != nullptr && team->clusters) {
    TRY(in_field("clusters", all_exist(next, Kind::cluster, *team->clusters)));
  }
  if (const auto* cluster = std::get_if<Cluster>(&setting)) {
    for (const auto& [model, _] : cluster->prices) {
      if (model != "*") TRY(in_field("prices." + model, spell_model(state, next, model)));
    }
  }
  return {};
}

void put_settings(State& state, const std::vector<Setting>& settings) {
  if (settings.empty()) return;
  Config next = *state.config;
  for (const Setting& given : settings) {
    Setting setting = as_stored(next, given);
    if (auto* user = std::get_if<User>(&setting); user != nullptr && user->number == 0) {
      user->number = ++state.counters.user;
      state.changes.counters = state.counters;
    }
    next.put(setting);
    state.changes.settings.push_back({std::move(setting)});
  }
  adopt(state, std::move(next));
}

Status erase_setting(State& state, Kind kind, const std::string& name) {
  const Config& config = *state.config;
  Setting setting = TRY(config.get(kind, name));
  if (kind == Kind::pool ||
      ((kind == Kind::team || kind == Kind::cluster) && name == default_name)) {
    return fail(Fault::conflict, "that {} always exists; change it with `gpuyard apply`", kind);
  }
  if (kind == Kind::gpu_model && !config.models.contains(model_key(name))) {
    return fail(Fault::conflict, "{} is built into the catalog", name_of(setting));
  }
  if (const auto user = user_of(state, kind, name)) {
    return fail(Fault::conflict, "{} {} is in use: {}", kind, name, *user);
  }
  Config next = config;
  next.erase(kind, name);
  if (has_admin(config) && !has_admin(next)) {
    return fail(Fault::conflict, "{} is the last admin; make another first", name);
  }
  state.changes.settings.push_back({std::move(setting), /*erased=*/true});
  adopt(state, std::move(next));
  return {};
}

std::optional<Runtime> natural_runtime(const State& state) {
  std::optional<Runtime> first;
  for (const auto& [_, host] : state.hosts) {
    for (const Device& device : host.node.inventory.devices) {
      if (runtime_of(device.vendor) == Runtime::cuda) return Runtime::cuda;
      if (!first) first = runtime_of(device.vendor);
    }
  }
  return first;
}

Result<std::string> spell_model(const State& state, const Config& config, std::string_view name) {
  if (auto catalogued = gpuyard::spell_model(name, config.catalog, {})) return catalogued;
  std::set<std::string> present;
  for (const auto& [_, host] : state.hosts) {
    for (const Device& device : host.node.inventory.devices) present.insert(device.model);
  }
  return gpuyard::spell_model(name, config.catalog, {present.begin(), present.end()});
}

}  // namespace gpuyard::control
