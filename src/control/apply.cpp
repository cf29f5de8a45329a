#include "control/apply.h"

#include "control/ownership.h"
#include "control/revisions.h"
#include "control/settings.h"
#include "control/warnings.h"

namespace gpuyard::control {
namespace {

// With what its writer may leave to the pool: its team, or the secrets that are stored.
Result<Setting> completed(const State& state, const User& user, const Setting& setting) {
  if (const auto* environment = std::get_if<EnvironmentSpec>(&setting)) {
    return TRY(applied_by(state.config->environments, user, *environment));
  }
  if (const auto* profile = std::get_if<Profile>(&setting))
    return TRY(applied_by(state.config->profiles, user, *profile));
  if (const auto* secret = std::get_if<Secret>(&setting)) return TRY(in_a_team(user, *secret));
  if (const auto* base = std::get_if<KnowledgeSpec>(&setting)) return TRY(in_a_team(user, *base));
  if (const auto* service = std::get_if<ServiceSpec>(&setting))
    return TRY(applied_by(*state.config, user, *service));
  if (const auto* receiver = std::get_if<Receiver>(&setting)) {
    const auto stored = state.config->receivers.find(receiver->name);
    return TRY(
        unblanked(*receiver, stored == state.config->receivers.end() ? nullptr : &stored->second));
  }
  return setting;
}

Status replace_settings(const State& state, const User& user,
                        const std::vector<Document>& documents, Time now, ApplyPlan& plan) {
  std::map<std::pair<Kind, std::string>, const Origin*> seen;
  for (const auto& [body, origin] : documents) {
    if (!std::holds_alternative<Setting>(body)) continue;
    const Setting setting = TRY(origin.locate(completed(state, user, std::get<Setting>(body))));
    TRY(origin.locate(spares_others_work(state, user, setting)));
    const Kind kind = kind_of(setting);
    const std::string name = name_of(setting);
    const auto [first, fresh] =
        seen.emplace(std::pair(kind, kind == Kind::gpu_model ? model_key(name) : name), &origin);
    if (!fresh) {
      return origin.locate(invalid("this {} is given twice; the first is at {}:{}", kind,
                                   first->second->file, first->second->line));
    }
    plan.settings.push_back(
        {state.config->find(kind, name), as_stored(*state.config, setting, now)});
    plan.config.put(plan.settings.back().after);
  }
  auto replacement = plan.settings.begin();
  for (const auto& [body, origin] : documents) {
    if (!std::holds_alternative<Setting>(body)) continue;
    TRY(origin.locate(check_references(state, plan.config, (replacement++)->after, now)));
  }
  if (!plan.settings.empty()) plan.warnings = warnings_about(state, plan.config, now);
  return {};
}

}  // namespace

Result<ApplyPlan> plan_apply(const State& state, const User& user,
                             const std::vector<Document>& documents, Time now) {
  ApplyPlan plan{.config = *state.config};
  TRY(replace_settings(state, user, documents, now, plan));

  std::vector<JobRequest> requests;
  for (const auto& [body, origin] : documents) {
    if (const auto* spec = std::get_if<JobSpec>(&body)) requests.push_back({spec, &origin});
  }
  const auto updated = plan.config.users.find(user.name);
  const User& submitter = updated == plan.config.users.end() ? user : updated->second;
  plan.jobs = TRY(admit(state, plan.config, submitter, requests, now));
  for (const auto& [body, origin] : documents) {
    const auto* given = std::get_if<ServiceSpec>(std::get_if<Setting>(&body));
    if (given == nullptr) continue;
    const auto revision =
        TRY(origin.locate(revision_for(state, plan.config, submitter, *given, now)));
    if (revision) plan.revisions[given->name] = *revision;
  }
  return plan;
}

void carry_out(State& state, const ApplyPlan& plan, Time now) {
  std::vector<Setting> changed;
  for (const auto& [before, after] : plan.settings) {
    if (before != after) changed.push_back(after);
  }
  put_settings(state, changed, now);
  enter(state, plan.jobs, now);
  for (const auto& [name, revision] : plan.revisions) deploy(state, name, revision, now);
}

}  // namespace gpuyard::control
