// What admins decide about a pool: the documents that stay in force until replaced.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/catalog.h"

namespace gpuyard {

// The team and the cluster that always exist.
inline constexpr const char* default_name = "default";

struct Pool {
  std::string currency = "CNY";
  Duration grace = 30s;
  Duration max_grace = 10min;
  std::optional<Runtime> default_runtime;

  bool operator==(const Pool&) const = default;
};

enum class Supply : std::uint8_t { owned, idc, cloud, cafe, pc };
constexpr auto names_of(Supply /*unused*/) {
  return names("owned", "idc", "cloud", "cafe", "pc");
}

// Whether the machine's owner is a stranger, who can read what runs there.
constexpr bool untrusted(Supply supply) {
  return supply == Supply::cafe || supply == Supply::pc;
}

struct Cluster {
  std::string name;
  Supply supply = Supply::owned;
  std::map<std::string, Money> prices;  // per card-hour, by model, family, vendor or "*"
  std::vector<std::string> shared_paths;

  bool operator==(const Cluster&) const = default;
};

// The most specific price that covers the card; 0 if none does.
Money price_of(const Cluster& cluster, const Device& device);
bool is_shared(const Cluster& cluster, std::string_view path);

struct Team {
  std::string name;
  std::optional<std::vector<std::string>> clusters;

  bool operator==(const Team&) const = default;
};

bool may_use(const Team& team, const Cluster& cluster);

enum class Role : std::uint8_t { member, lead, auditor, admin };
constexpr auto names_of(Role /*unused*/) {
  return names("member", "lead", "auditor", "admin");
}

struct User {
  std::string name;
  std::vector<std::string> teams = {default_name};
  Role role = Role::member;
  std::optional<std::string> unix_account;
  std::int64_t number = 0;  // given by the pool, and never to anyone else

  bool operator==(const User&) const = default;
};

bool belongs_to(const User& user, std::string_view team);

// The first five are settings, in the order of Setting's alternatives.
enum class Kind : std::uint8_t { pool, cluster, team, user, gpu_model, job, node, event };
constexpr auto names_of(Kind /*unused*/) {
  return names("Pool", "Cluster", "Team", "User", "GpuModel", "Job", "Node", "Event");
}

using Setting = std::variant<Pool, Cluster, Team, User, GpuModel>;

Kind kind_of(const Setting& setting);
std::string name_of(const Setting& setting);  // empty for the Pool

// A name of a team, job, node, cluster or user: any script, but nothing that a terminal obeys.
Status check_name(std::string_view name);

}  // namespace gpuyard
