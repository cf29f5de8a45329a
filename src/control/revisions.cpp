#include "control/revisions.h"

#include <algorithm>

#include "base/text.h"
#include "control/environments.h"
#include "control/ownership.h"
#include "control/services.h"
#include "control/settings.h"
#include "model/engine_needs.h"
#include "model/engines.h"

namespace gpuyard::control {
namespace {

// Spares stand where the others do not.
Result<std::vector<std::string>> clusters_for(const Config& config, const ServiceSpec& service,
                                              std::vector<std::string> named) {
  if (service.spares.empty() || !named.empty()) return named;
  for (const auto& [name, cluster] : config.clusters) {
    if (may_use(config.teams.at(*service.team), cluster) && !service.spares.contains(name))
      named.push_back(name);
  }
  if (!named.empty()) return named;
  return in_field("spares", invalid("leave no cluster for the other replicas"));
}

bool can_go_on(const Config& next, const Revision& revision, const ServiceSpec& service) {
  const auto user = next.users.find(revision.user);
  return revision.recipe == service.recipe && user != next.users.end() &&
         may_act_for(user->second, *service.team);
}

Status could_run(const State& state, const Config& next, const ServiceSpec& service,
                 const Revision& revision, Time now) {
  TRY(admit_replica(state, next, service, revision, std::nullopt, now));
  for (const auto& [cluster, _] : service.spares)
    TRY(in_field("spares", admit_replica(state, next, service, revision, cluster, now)));
  return {};
}

}  // namespace

Result<ServiceSpec> applied_by(const Config& present, const User& user, ServiceSpec service) {
  if (const auto found = present.services.find(service.name); found != present.services.end()) {
    const std::string& owner = *found->second.team;
    if (!service.team) service.team = owner;
    if (service.team != owner || !may_act_for(user, owner)) {
      return in_field("name", fail(Fault::forbidden, "is taken by a service of team {}", owner));
    }
  }
  return in_a_team(user, std::move(service));
}

// Whoever only scales a service does not become the account that it runs as. One that is down
// takes the folder and variables of each new try.
Result<std::optional<Revision>> revision_for(const State& state, const Config& next,
                                             const User& user, const ServiceSpec& given, Time now) {
  const ServiceSpec& service = next.services.at(given.name);
  const auto before = state.config->services.find(given.name);
  if (before != state.config->services.end()) {
    const Deployment& deployment = state.services.at(given.name).deployment;
    const bool in_trouble =
        deployment.failures > 0 && std::ranges::none_of(deployment.replicas, &Replica::healthy);
    if (can_go_on(next, deployment.revision, service) && !in_trouble) {
      if (before->second.spares != service.spares)
        TRY(could_run(state, next, service, deployment.revision, now));
      return std::nullopt;
    }
  }
  if (const auto found = state.services.find(given.name); found != state.services.end()) {
    for (const Replica& replica : found->second.deployment.replicas) {
      const auto job = state.jobs.find(replica.job);
      if (job == state.jobs.end() || job->second.spec().team == service.team) continue;
      return in_field(
          "name", fail(Fault::conflict, "was another team's, whose replicas have not ended yet"));
    }
  }
  Revision revision{.recipe = service.recipe, .user = user.name, .caller = given.recipe.job.caller};
  TRY(could_run(state, next, service, revision, now));
  return revision;
}

void deploy(State& state, const std::string& name, Revision revision, Time now) {
  const auto [entry, fresh] = state.services.try_emplace(name);
  Deployment& deployment = entry->second.deployment;
  if (fresh) deployment = {.name = name, .created = now};
  const bool has_older = std::ranges::any_of(deployment.replicas, [&](const Replica& replica) {
    return !replica.retired_at && replica.revision != deployment.revision.number;
  });
  if (deployment.revision.proven && (!deployment.fallback || !has_older))
    deployment.fallback = std::move(deployment.revision);
  revision.number = ++deployment.last_revision;
  revision.proven = false;
  deployment.revision = std::move(revision);
  deployment.rolled_back.reset();
  deployment.failures = 0;
  deployment.setback.reset();
  deployment.not_before.reset();
  stir_service(state, name, now);
}

std::vector<const Revision*> revisions_that_need(const State& state, const ServiceSpec& service,
                                                 Kind kind, const std::string& name) {
  const Deployment& deployment = state.services.at(service.name).deployment;
  std::vector revisions = {&deployment.revision};
  if (deployment.fallback) revisions.push_back(&*deployment.fallback);
  std::erase_if(revisions, [&](const Revision* revision) {
    const JobSpec& job = revision->recipe.job;
    const auto is_the_secret = [&](const std::string& secret) {
      return team_key(*service.team, secret) == name;
    };
    switch (kind) {
      case Kind::user: return revision->user != name;
      case Kind::cluster: return std::ranges::count(job.clusters, name) == 0;
      case Kind::dataset: return std::ranges::count(job.data, name) == 0;
      case Kind::environment: return job.environment != name;
      case Kind::policy: return job.job_class != name;
      case Kind::secret: return std::ranges::none_of(job.secrets, is_the_secret);
      default: return true;
    }
  });
  return revisions;
}

Status spares_others_work(const State& state, const User& user, const Setting& setting) {
  const Kind kind = kind_of(setting);
  if (user.role == Role::admin || (kind != Kind::environment && kind != Kind::secret)) return {};
  const std::string name = name_of(setting);
  const auto before = state.config->find(kind, name);
  if (!before || (kind == Kind::environment && before == setting)) return {};
  if (kind == Kind::secret &&
      blanked(std::get<Secret>(*before)) == blanked(std::get<Secret>(setting)))
    return {};
  for (const auto& [_, service] : state.config->services) {
    for (const Revision* revision : revisions_that_need(state, service, kind, name)) {
      if (revision->user == user.name) continue;
      return fail(Fault::forbidden,
                  "service {0} runs with this {1} as {2}, so only that user or an admin may change "
                  "{3}; apply yours under another name",
                  service.name, folded(to_text(kind)), revision->user,
                  kind == Kind::secret ? "which variables it has" : "it");
    }
  }
  const auto* secret = std::get_if<Secret>(&setting);
  if (secret == nullptr) return {};
  for (const auto& [id, job] : state.jobs) {
    if (job.submission->user_number == user.number || job.spec().team != secret->team ||
        std::ranges::count(job.spec().secrets, secret->name) == 0)
      continue;
    return fail(Fault::forbidden,
                "job {} of {} has this secret, so until it has finished only that user or an admin "
                "may change which variables it has",
                id, job.submission->user);
  }
  return {};
}

Result<Admission> admit_replica(const State& state, const Config& config,
                                const ServiceSpec& service, const Revision& revision,
                                const std::optional<std::string>& spare_in, Time now) {
  JobSpec job = job_of(revision.recipe, service.name);
  job.name = service.name;
  job.team = service.team;
  job.requeue = false;  // the service makes another
  job.job_class = job.job_class.value_or("infer-online");
  job.caller = revision.caller;
  if (job.image && !job.workdir) job.caller.workdir.reset();
  job.clusters =
      spare_in ? std::vector{*spare_in} : TRY(clusters_for(config, service, job.clusters));

  const User user = std::get<User>(TRY(config.get(Kind::user, revision.user)));

  TRY(may_act_for(user, *service.team));
  const Origin nowhere;
  JobRequest request{&job, &nowhere, &service.name, variants_of(revision.recipe)};
  if (revision.recipe.engine && job.environment) {
    request.variants = with_model_mounted(TRY(in_field("environment", variants_for(config, job))),
                                          revision.recipe);
  }
  Admission admission = TRY(admit(state, config, user, {request}, now)).front();
  TRY(check_command(*admission.submission));
  if (!admission.rejection) return admission;
  if (const auto plain = without_cards(revision.recipe)) {
    const Revision lesser{revision.number, *plain, revision.user, revision.caller};
    return admit_replica(state, config, service, lesser, spare_in, now);
  }
  return fail(Fault::conflict, "no node could run a replica: {}", *admission.rejection);
}

void roll_back(State& state, Deployment& deployment, Time now) {
  deployment.rolled_back = text("revision {} was rolled back: {}", deployment.revision.number,
                                deployment.setback->reason);
  deployment.revision = *std::exchange(deployment.fallback, {});
  deployment.failures = 0;
  deployment.not_before.reset();
  ServiceSpec service = state.config->services.at(deployment.name);
  service.recipe = deployment.revision.recipe;
  put_settings(state, {service}, now);
}

}  // namespace gpuyard::control
