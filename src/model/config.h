// All the settings of a pool at one moment.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/settings.h"

namespace gpuyard {

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

template <class T>
std::vector<std::string> keys_of(const ByName<T>& named) {
  std::vector<std::string> keys;
  keys.reserve(named.size());
  for (const auto& entry : named) keys.push_back(entry.first);
  return keys;
}

// Change it through `put` and `erase`, which keep the catalog in step.
struct Config {
  explicit Config(const Catalog& builtin_models);

  void put(const Setting& setting);
  void erase(Kind kind, const std::string& name);

  std::vector<Setting> all(Kind kind) const;
  std::optional<Setting> find(Kind kind, const std::string& name) const;
  // Fault::not_found, with a suggestion.
  Result<Setting> get(Kind kind, const std::string& name) const;

  // The team, then the department that it sits under, and so on up. A circle is gone round once.
  std::vector<const Team*> lineage(std::string_view team) const;

  Tariff tariff_of(const Cluster& cluster) const { return {pool.timezone, cluster.periods}; }
  // The default one, for a job whose own has been deleted.
  const Policy& policy(std::string_view name) const;
  const Profile* profile(const std::optional<std::string>& name, std::string_view team) const;

  Pool pool;
  ByName<Cluster> clusters = {{default_name, {.name = default_name}}};
  ByName<Team> teams = {{default_name, {.name = default_name}}};
  ByName<User> users;
  ByName<Allotment> allotments;
  ByName<Booking> bookings;
  ByName<EnvironmentSpec> environments;
  ByName<Secret> secrets;   // by team_key
  ByName<GpuModel> models;  // those that the pool added, by model_key
  ByName<Profile> profiles;
  ByName<Policy> policies;  // with the built-in ones
  ByName<Dataset> datasets;
  ByName<Link> links;  // by link_key
  ByName<ServiceSpec> services;
  ByName<KnowledgeSpec> knowledge;  // by team_key
  ByName<Receiver> receivers;
  const Catalog* builtin;
  Catalog catalog;
};

}  // namespace gpuyard
