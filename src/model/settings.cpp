#include "model/settings.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard {
namespace {

constexpr std::size_t max_name_bytes = 200;

}  // namespace

Money price_of(const Cluster& cluster, const Device& device) {
  return price_from(cluster.prices, cluster.costs, device).value_or(Price{}).hourly;
}

bool is_shared(const Cluster& cluster, std::string_view path) {
  return is_within(path, cluster.shared_paths);
}

const std::vector<std::string>& mount_paths_of(const Cluster& cluster) {
  return cluster.mount_paths ? *cluster.mount_paths : cluster.shared_paths;
}

Duration silence_that_loses(const Cluster& cluster) {
  return cluster.lost_after.value_or(untrusted(cluster.supply) ? 1min : 5min);
}

bool may_use(const Team& team, const Cluster& cluster) {
  if (team.clusters) return std::ranges::count(*team.clusters, cluster.name) > 0;
  return cluster.supply == Supply::owned || cluster.supply == Supply::idc;
}

bool belongs_to(const User& user, std::string_view team) {
  return std::ranges::count(user.teams, team) > 0;
}

std::string team_key(std::string_view team, std::string_view name) {
  return text("{}/{}", team, name);
}

Secret blanked(Secret secret) {
  for (auto& [_, value] : secret.env) value = "(hidden)";
  return secret;
}

Kind kind_of(const Setting& setting) {
  return static_cast<Kind>(setting.index());
}

std::string name_of(const Setting& setting) {
  if (const auto* secret = std::get_if<Secret>(&setting); secret != nullptr && secret->team) {
    return team_key(*secret->team, secret->name);
  }
  if (const auto* base = std::get_if<KnowledgeSpec>(&setting); base != nullptr && base->team) {
    return team_key(*base->team, base->name);
  }
  if (const auto* link = std::get_if<Link>(&setting);
      link != nullptr && link->between.size() == 2) {
    return link_key(link->between[0], link->between[1]);
  }
  return std::visit(
      [](const auto& named) {
        if constexpr (requires { named.name; }) return named.name;
        return std::string();
      },
      setting);
}

Status check_name(std::string_view name) {
  if (name.empty()) return invalid("a name cannot be empty");
  if (name.size() > max_name_bytes) {
    return invalid("{} is too long; a name has at most {} bytes", quoted(name), max_name_bytes);
  }
  if (printable(name) != name) return invalid("{} has control characters in it", quoted(name));
  if (trimmed(name) != name) return invalid("{} begins or ends with a space", quoted(name));
  return {};
}

}  // namespace gpuyard
