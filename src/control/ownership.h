// Who may change the settings that belong to a team.
#pragma once

#include "control/state.h"

namespace gpuyard::control {

// A secret, a service or a knowledge base is always some team's.
inline Status may_act_for(const User& user, std::string_view team) {
  if (user.role == Role::auditor) return fail(Fault::forbidden, "an auditor may change nothing");
  if (user.role == Role::admin || belongs_to(user, team)) return {};
  return fail(Fault::forbidden, "{} is not in team {}", user.name, team);
}

// With its team filled in, if the user may apply it.
template <class Owned>
Result<Owned> in_a_team(const User& user, Owned owned) {
  if (!owned.team && user.teams.size() != 1)
    return in_field("team", invalid("is missing; name one of your teams"));
  if (!owned.team) owned.team = user.teams.front();
  TRY(may_act_for(user, *owned.team));
  return owned;
}

// An environment or a profile may be the whole pool's.
//
// A variant's script runs as whoever submits a job with it, and a profile steers their money. So
// only an admin may write one for another team, or for everyone.
template <class Owned>
Status may_change(const User& user, const Owned& owned) {
  if (user.role == Role::admin) return {};
  if (user.role == Role::auditor) return fail(Fault::forbidden, "an auditor may change nothing");
  if (owned.team && belongs_to(user, *owned.team)) return {};
  return fail(Fault::forbidden, "{} {} is {}, so {} may not change it",
              std::is_same_v<Owned, Profile> ? "profile" : "environment", owned.name,
              owned.team ? "another team's" : "the whole pool's", user.name);
}

// With its team filled in, if the user may apply it.
template <class Owned>
Result<Owned> applied_by(const ByName<Owned>& present, const User& user, Owned owned) {
  if (const auto existing = present.find(owned.name); existing != present.end())
    TRY(may_change(user, existing->second));
  if (!owned.team && user.role != Role::admin) {
    if (user.teams.size() != 1)
      return in_field("team", invalid("is missing; name one of your teams"));
    owned.team = user.teams.front();
  }
  TRY(may_change(user, owned));
  return owned;
}

}  // namespace gpuyard::control
