#include "control/settings.h"

#include <algorithm>

#include "base/text.h"
#include "control/aims.h"
#include "control/bandwidths.h"
#include "control/card_health.h"
#include "control/jobs.h"
#include "control/revisions.h"
#include "control/services.h"
#include "model/quotas.h"

namespace gpuyard::control {
namespace {

constexpr std::size_t max_receivers = 100;  // each may take a thread and a process

bool has_admin(const Config& config) {
  return std::ranges::any_of(config.users,
                             [](const auto& user) { return user.second.role == Role::admin; });
}

Status models_exist(const State& state, const Config& config, const CardsByKey& amounts) {
  for (const auto& [key, _] : amounts) {
    if (key != "*") TRY(in_field(key, spell_model(state, config, key)));
  }
  return {};
}

Status check_team(const State& state, const Config& next, const Team& team) {
  if (team.clusters) TRY(in_field("clusters", all_exist(next, Kind::cluster, *team.clusters)));
  if (team.department) TRY(in_field("department", all_exist(next, Kind::team, {*team.department})));
  TRY(in_field("quota", models_exist(state, next, team.quota)));
  TRY(in_field("limit", models_exist(state, next, team.limit)));
  return in_field("user_limit", models_exist(state, next, team.user_limit));
}

Status check_prices(const State& state, const Config& next, const MoneyByCard& prices) {
  for (const auto& [model, _] : prices) {
    if (model != "*") TRY(in_field(model, spell_model(state, next, model)));
  }
  return {};
}

Status check_profile(const State& state, const Config& next, const Profile& profile) {
  if (profile.team) TRY(in_field("team", all_exist(next, Kind::team, {*profile.team})));
  for (std::size_t i = 0; const Measurement& given : profile.measured) {
    const std::string field = text("measured[{}]", i++);
    TRY(in_field(field + ".model", spell_model(state, next, given.model)));
    if (given.cluster)
      TRY(in_field(field + ".cluster", all_exist(next, Kind::cluster, {*given.cluster})));
  }
  return {};
}

Status check_dataset(const Config& next, const Dataset& dataset) {
  for (const auto& [cluster, _] : dataset.at)
    TRY(in_field("at", all_exist(next, Kind::cluster, {cluster})));
  if (dataset.near) TRY(in_field("near", all_exist(next, Kind::cluster, {*dataset.near})));
  return dataset.secret ? in_field("secret", all_exist(next, Kind::secret, {*dataset.secret}))
                        : Status();
}

Status check_service(const Config& next, const ServiceSpec& service) {
  TRY(in_field("team", all_exist(next, Kind::team, {*service.team})));
  for (const std::string& team : service.shared_with) {
    if (team != "*") TRY(in_field("shared_with", all_exist(next, Kind::team, {team})));
  }
  for (const auto& [cluster, _] : service.spares)
    TRY(in_field("spares", all_exist(next, Kind::cluster, {cluster})));
  return {};
}

Status check_knowledge(const Config& next, const KnowledgeSpec& base) {
  TRY(in_field("team", all_exist(next, Kind::team, {*base.team})));
  if (!base.embedding) return {};
  const auto service = next.services.find(*base.embedding);
  if (service != next.services.end() && is_open_to(service->second, *base.team)) return {};
  return in_field("embedding",
                  invalid("team {} may use no service {}", *base.team, quoted(*base.embedding)));
}

Status check_receiver(const Config& next, const Receiver& receiver) {
  if (next.receivers.size() > max_receivers)
    return invalid("a pool has at most {} receivers; delete one first", max_receivers);
  return in_field("teams", all_exist(next, Kind::team, receiver.teams));
}

// A site's own brand is known by its cards, or by a GpuModel.
std::set<Vendor> vendors_of(const State& state, const Config& config) {
  std::set<Vendor> vendors;
  for (const Brand& brand : builtin_brands) vendors.insert(brand.vendor);
  for (const auto& [_, model] : config.models) vendors.insert(model.vendor);
  for (const auto& [_, make] : state.scheduler.yard().fleet.makes()) {
    for (const Device& card : make.sample().node.inventory.devices) vendors.insert(card.vendor);
  }
  return vendors;
}

void adopt(State& state, Config next, Time now) {
  const bool cards_affected =
      next.models != state.config->models || next.clusters != state.config->clusters;
  const bool turns_change = (next.pool.queue == QueueOrder::shortest) !=
                            (state.config->pool.queue == QueueOrder::shortest);
  state.config = std::make_shared<Config>(std::move(next));
  state.scheduler.configure(state.config, now);
  for (auto job = state.jobs.begin(); turns_change && job != state.jobs.end(); ++job) {
    if (!state.scheduler.queue().contains(job->first)) continue;
    state.scheduler.withdraw(job->first, now);
    offer(state, job->second);
  }
  for (const auto& [name, _] : state.services) stir_service(state, name, now);
  if (!cards_affected) return;
  for (const auto& [id, _] : state.hosts()) review_cards(state, id, now);
  // Where their checkpoints can be read may have changed.
  for (const auto& [_, job] : state.jobs) {
    if (!job.spec().movable || job.current() == nullptr) continue;
    unwatch_attempt(state, job);
    watch_attempt(state, job, now);
  }
}

bool is_builtin_policy(const std::string& name) {
  return std::ranges::count(builtin_policies(), name, &Policy::name) > 0;
}

std::optional<std::string> user_of_team(const Config& config, const std::string& name) {
  for (const auto& [_, user] : config.users) {
    if (belongs_to(user, name)) return text("{} is a member", user.name);
  }
  for (const auto& [_, team] : config.teams) {
    if (team.department == name) return text("team {} sits under it", team.name);
  }
  for (const auto& [_, allotment] : config.allotments) {
    if (allotment.team == name || allotment.giver == name)
      return text("Allotment {} names it", allotment.name);
  }
  for (const auto& [_, booking] : config.bookings) {
    if (booking.team == name) return text("Booking {} names it", booking.name);
  }
  for (const auto& [_, environment] : config.environments) {
    if (environment.team == name) return text("Environment {} names it", environment.name);
  }
  for (const auto& [_, secret] : config.secrets) {
    if (secret.team == name) return text("Secret {} names it", secret.name);
  }
  for (const auto& [_, profile] : config.profiles) {
    if (profile.team == name) return text("Profile {} names it", profile.name);
  }
  for (const auto& [_, receiver] : config.receivers) {
    if (std::ranges::count(receiver.teams, name) > 0)
      return text("Receiver {} names it", receiver.name);
  }
  return std::nullopt;
}

// A service that sleeps has no job to speak for it.
bool needs(const State& state, const ServiceSpec& service, Kind kind, const std::string& name) {
  if (kind == Kind::team)
    return service.team == name || std::ranges::count(service.shared_with, name) > 0;
  if (kind == Kind::cluster && service.spares.contains(name)) return true;
  if (kind == Kind::policy && is_builtin_policy(name)) return false;
  return !revisions_that_need(state, service, kind, name).empty();
}

// Something that could not do without the setting.
std::optional<std::string> user_of(const State& state, Kind kind, const std::string& name) {
  for (const auto& [_, service] : state.config->services) {
    if (needs(state, service, kind, name)) return text("Service {} needs it", service.name);
  }
  for (const auto& [key, base] : state.config->knowledge) {
    // Another team's is not the deleter's business, and goes on by keywords.
    const bool embeds = kind == Kind::service && base.embedding == name &&
                        state.config->services.at(name).team == base.team;
    if (embeds || (kind == Kind::team && base.team == name))
      return text("Knowledge {} names it", key);
  }
  for (const auto& [id, job] : state.jobs) {
    const auto is_the_secret = [&](const std::string& secret) {
      return team_key(job.submission->team(), secret) == name;
    };
    if ((kind == Kind::team && job.submission->team() == name) ||
        (kind == Kind::secret && std::ranges::any_of(job.spec().secrets, is_the_secret)) ||
        (kind == Kind::dataset && std::ranges::count(job.spec().data, name) > 0) ||
        (kind == Kind::policy && job.spec().job_class == name && !is_builtin_policy(name)) ||
        (kind == Kind::user && job.submission->user == name)) {
      return text("job {} has not finished", id);
    }
  }
  if (kind == Kind::team) return user_of_team(*state.config, name);
  for (const auto& [_, dataset] : state.config->datasets) {
    const bool is_there = dataset.at.contains(name) || dataset.near == name;
    if ((kind == Kind::secret && dataset.secret == name) || (kind == Kind::cluster && is_there))
      return text("Dataset {} names it", dataset.name);
  }
  if (kind != Kind::cluster) return std::nullopt;
  for (const auto& [key, link] : state.config->links) {
    if (std::ranges::count(link.between, name) > 0) return text("Link {} names it", key);
  }
  for (const auto& [_, host] : state.hosts()) {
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

Status all_exist(const Config& config, Kind kind, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const auto found = config.get(kind, name); !found) {
      return invalid("{}", found.error().message);
    }
  }
  return {};
}

Setting as_stored(const Config& config, Setting setting, Time now) {
  if (auto* booking = std::get_if<Booking>(&setting)) {
    for (Moment* moment : {&booking->from, &booking->until}) *moment = moment->as_of(now);
  }
  if (auto* service = std::get_if<ServiceSpec>(&setting)) service->recipe.job.caller = {};
  if (auto* allotment = std::get_if<Allotment>(&setting)) {
    for (auto* moment : {&allotment->from, &allotment->until}) {
      if (*moment) *moment = (*moment)->as_of(now);
    }
  }
  if (auto* pool = std::get_if<Pool>(&setting); pool != nullptr && !pool->default_runtime) {
    pool->default_runtime = config.pool.default_runtime;
  }
  if (auto* user = std::get_if<User>(&setting);
      user != nullptr && config.users.contains(user->name)) {
    user->number = config.users.at(user->name).number;
  }
  return setting;
}

Status check_references(const State& state, const Config& next, const Setting& setting, Time now) {
  if (const auto* user = std::get_if<User>(&setting)) {
    TRY(in_field("limit", models_exist(state, next, user->limit)));
    TRY(in_field("teams", all_exist(next, Kind::team, user->teams)));
    const auto before = state.config->users.find(user->name);
    if (before != state.config->users.end() && before->second.role == Role::admin &&
        !has_admin(next)) {
      return in_field("role", invalid("{} is the last admin; make another first", user->name));
    }
  }
  if (const auto* team = std::get_if<Team>(&setting)) TRY(check_team(state, next, *team));
  if (const auto* extra = std::get_if<Allotment>(&setting)) {
    TRY(in_field("team", all_exist(next, Kind::team, {extra->team})));
    if (extra->giver) TRY(in_field("giver", all_exist(next, Kind::team, {*extra->giver})));
    TRY(in_field("quota", models_exist(state, next, extra->quota)));
  }
  if (const auto* booking = std::get_if<Booking>(&setting)) {
    TRY(in_field("team", all_exist(next, Kind::team, {booking->team})));
    TRY(in_field("gpus", models_exist(state, next, booking->gpus)));
  }
  if (const auto* cluster = std::get_if<Cluster>(&setting)) {
    TRY(in_field("prices", check_prices(state, next, cluster->prices)));
    TRY(in_field("costs.purchase",
                 check_prices(state, next, cluster->costs.value_or(Costs{}).purchase)));
  }
  if (const auto* profile = std::get_if<Profile>(&setting))
    TRY(check_profile(state, next, *profile));
  if (const auto* dataset = std::get_if<Dataset>(&setting)) TRY(check_dataset(next, *dataset));
  if (const auto* link = std::get_if<Link>(&setting))
    TRY(in_field("between", all_exist(next, Kind::cluster, link->between)));
  if (const auto* pool = std::get_if<Pool>(&setting);
      pool != nullptr && pool->default_runtime != state.config->pool.default_runtime) {
    TRY(in_field("default_runtime", check_runtime(state, next, *pool->default_runtime)));
  }
  if (const auto* environment = std::get_if<EnvironmentSpec>(&setting)) {
    if (environment->team) TRY(in_field("team", all_exist(next, Kind::team, {*environment->team})));
    for (const auto& [runtime, _] : environment->variants) {
      TRY(in_field("variants." + runtime, check_runtime(state, next, Runtime{runtime})));
    }
  }
  if (const auto* secret = std::get_if<Secret>(&setting)) {
    TRY(in_field("team", all_exist(next, Kind::team, {*secret->team})));
  }
  if (const auto* service = std::get_if<ServiceSpec>(&setting)) TRY(check_service(next, *service));
  if (const auto* base = std::get_if<KnowledgeSpec>(&setting)) TRY(check_knowledge(next, *base));
  if (const auto* receiver = std::get_if<Receiver>(&setting)) TRY(check_receiver(next, *receiver));
  return check_amounts(next, setting, now);
}

void put_settings(State& state, const std::vector<Setting>& settings, Time now) {
  if (settings.empty()) return;
  Config next = *state.config;
  for (const Setting& given : settings) {
    Setting setting = as_stored(next, given, now);
    if (auto* user = std::get_if<User>(&setting); user != nullptr && user->number == 0) {
      user->number = ++state.counters.user;
      state.changes.counters = state.counters;
    }
    next.put(setting);
    state.changes.settings.push_back({std::move(setting)});
  }
  adopt(state, std::move(next), now);
}

Status erase_setting(State& state, Kind kind, const std::string& name, Time now) {
  const Config& config = *state.config;
  Setting setting = TRY(config.get(kind, name));
  if (kind == Kind::pool ||
      ((kind == Kind::team || kind == Kind::cluster) && name == default_name)) {
    return fail(Fault::conflict, "that {} always exists; change it with `gpuyard apply`", kind);
  }
  if (kind == Kind::gpu_model && !config.models.contains(model_key(name))) {
    return fail(Fault::conflict, "{} is built into the catalog", name_of(setting));
  }
  if (kind == Kind::policy &&
      std::ranges::count(builtin_policies(), std::get<Policy>(setting)) > 0) {
    return fail(Fault::conflict, "{} is built in", name);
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
  if (kind == Kind::cluster) forget_bandwidths_of(state, name);
  adopt(state, std::move(next), now);
  if (kind == Kind::service) tend_service(state, name, now);  // before a namesake can be applied
  return {};
}

Supposition::Supposition(const State& state, const Config& config, Time now)
    : state_(state), config_(config), now_(now) {
  if (&config != state.config.get()) rules_ = sched::Rules::of(config, now);
}

sched::View Supposition::view() const {
  return {config_, rules_ ? *rules_ : state_.scheduler.rules(), state_.scheduler.yard(), now_,
          /*settled=*/!rules_};
}

Result<std::string> spell_model(const State& state, const Config& config, std::string_view name) {
  if (auto catalogued = gpuyard::spell_model(name, config.catalog, {})) return catalogued;
  std::set<std::string> present;
  for (const auto& [_, host] : state.hosts()) {
    for (const Device& device : host.node.inventory.devices) present.insert(device.model);
  }
  for (const Vendor& vendor : vendors_of(state, config)) present.emplace(vendor.name());
  return gpuyard::spell_model(name, config.catalog, {present.begin(), present.end()});
}

Status check_runtime(const State& state, const Config& config, const Runtime& runtime) {
  if (runtime == Runtime::any || std::ranges::count(builtin_brands, runtime, &Brand::runtime) > 0)
    return {};
  std::vector<std::string> known = {"any"};
  for (const Vendor& vendor : vendors_of(state, config))
    known.emplace_back(runtime_of(vendor).name());
  if (std::ranges::count(known, runtime.name()) > 0) return {};
  const std::string hint = did_you_mean(runtime.name(), known);
  return invalid("no runtime {}{}", quoted(runtime.name()),
                 hint.empty() ? "; there are " + joined(known, ", ") : hint);
}

}  // namespace gpuyard::control
