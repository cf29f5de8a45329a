// What teams have and use, and how they move in.
#include <fnmatch.h>

#include <algorithm>

#include "api/quota_messages.h"
#include "api/route.h"
#include "api/setting_changes.h"
#include "auth/permissions.h"
#include "base/text.h"
#include "control/adoption.h"
#include "control/nodes.h"
#include "reports/team_records.h"

namespace gpuyard::api {
namespace {

using reports::TeamRecord;

Answer list(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  const std::string after = call.query("after").value_or("");
  auto teams = TRY(call.pool.engine.run([](engine::Turn& turn) -> Result<std::vector<TeamRecord>> {
    return reports::teams_of(turn.state, turn.now);
  }));
  std::erase_if(teams, [&](const TeamRecord& team) { return team.name <= after; });
  const bool more = std::ssize(teams) > limit;
  if (more) teams.resize(limit);
  return page_response(call, codec::to_json(teams),
                       more ? std::optional(teams.back().name) : std::nullopt);
}

Answer show(Call& call) {
  return answer(TRY(call.pool.engine.run([&](engine::Turn& turn) -> Result<TeamRecord> {
    TRY(turn.state.config->get(Kind::team, call.placeholders[0]));
    const auto teams = reports::teams_of(turn.state, turn.now);
    return *std::ranges::find(teams, call.placeholders[0], &TeamRecord::name);
  })));
}

Answer members(Call& call) {
  const auto config = call.pool.engine.config();
  const std::string& team = call.placeholders[0];
  TRY(config->get(Kind::team, team));
  if (!auth::sees_everything(call.user) && !belongs_to(call.user, team))
    return fail(Fault::forbidden, "only its own members may see who is in team {}", team);
  const std::int64_t limit = TRY(call.limit());
  std::vector<TeamMember> found;
  for (auto at = config->users.upper_bound(call.query("after").value_or(""));
       at != config->users.end() && std::ssize(found) < limit; ++at) {
    if (belongs_to(at->second, team)) found.push_back({at->first, at->second.role});
  }
  return page_response(
      call, codec::to_json(found),
      std::ssize(found) == limit ? std::optional(found.back().name) : std::nullopt);
}

Answer common_cards(Call& call) {
  return answer(TRY(call.pool.engine.run([](engine::Turn& turn) -> Result<reports::CommonCards> {
    return reports::common_cards_of(turn.state, turn.now);
  })));
}

Result<std::set<NodeId>> nodes_matching(const control::State& state, const std::string& pattern) {
  TRY(check_name(pattern));
  if (state.node_ids().contains(pattern) || pattern.find_first_of("*?[") == std::string::npos) {
    return std::set{TRY(control::node_named(state, pattern))};
  }
  std::set<NodeId> ids;
  for (const auto& [name, id] : state.node_ids()) {
    if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) ids.insert(id);
  }
  if (!ids.empty()) return ids;
  return fail(Fault::not_found, "no node matches {}; `gpuyard nodes` lists them", quoted(pattern));
}

Result<engine::Done> adopt_now(const Call& call, const AdoptRequest& request, engine::Turn& turn) {
  ByName<std::set<NodeId>> nodes;
  for (const auto& [team, patterns] : request.teams) {
    TRY(check_name(team));
    if (patterns.empty()) return invalid("team {} is given no nodes", team);
    for (const std::string& pattern : patterns) {
      nodes[team].merge(TRY(nodes_matching(turn.state, pattern)));
    }
  }
  auto teams = TRY(control::adopting(turn.state, nodes, turn.now));
  const auto plan = TRY(plan_settings(turn.state, call.user, std::move(teams), turn.now));
  if (!request.dry_run) control::carry_out(turn.state, plan, turn.now);
  const Applied applied = outcome_of(plan);
  return engine::Done{joined(subjects_of(applied), ", "), codec::to_json(applied)};
}

Answer adopt(Call& call) {
  const auto request = TRY(call.body<AdoptRequest>());
  const auto change = [&](engine::Turn& turn) { return adopt_now(call, request, turn); };
  if (request.dry_run) return json_response(TRY(call.pool.engine.run(change)).reply);
  return call.command(change);
}

}  // namespace

std::vector<Route> team_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/teams",
       .id = "listTeams",
       .summary = "Each team's quota, and what it uses, lends and borrows.",
       .handle = list,
       .paged = true,
       .response = type_of<std::vector<TeamRecord>>()},
      {.method = "GET",
       .path = "/api/v1/teams/{team}",
       .id = "getTeam",
       .summary = "The same for one team.",
       .handle = show,
       .response = type_of<TeamRecord>()},
      {.method = "GET",
       .path = "/api/v1/teams/{team}/members",
       .id = "listMembers",
       .summary = "Who is in it, by name. For its members, admins and auditors.",
       .handle = members,
       .paged = true,
       .response = type_of<std::vector<TeamMember>>()},
      {.method = "GET",
       .path = "/api/v1/common-cards",
       .id = "getCommonCards",
       .summary = "The cards that are in no quota, and the promises that the pool cannot keep.",
       .handle = common_cards,
       .response = type_of<reports::CommonCards>()},
      {.method = "POST",
       .path = "/api/v1/adopt",
       .id = "adoptNodes",
       .summary = "Make nodes the homes of teams, and their cards the teams' quotas.",
       .audience = Audience::admins,
       .handle = adopt,
       .request = type_of<AdoptRequest>(),
       .response = type_of<Applied>()},
  };
}

}  // namespace gpuyard::api
