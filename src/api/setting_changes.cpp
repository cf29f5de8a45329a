#include "api/setting_changes.h"

#include <algorithm>

#include "auth/permissions.h"
#include "base/text.h"
#include "codec/json.h"
#include "codec/yaml.h"
#include "control/settings.h"
#include "control/warnings.h"

namespace gpuyard::api {
namespace {

std::vector<std::string> yaml_lines(const std::optional<Setting>& setting) {
  if (!setting) return {};
  const std::string yaml = codec::to_yaml(*codec::parse_json(codec::to_json(as_shown(*setting))));
  std::vector<std::string> lines;
  for (const std::string_view line : split(trimmed(yaml), '\n')) {
    if (!line.starts_with("kind:") && !line.starts_with("name:")) lines.emplace_back(line);
  }
  return lines;
}

SettingOutcome difference_in(const control::Replacement& replacement) {
  const auto& [before, after] = replacement;
  // Else a dry run would tell whether a guess at a secret is right.
  const bool same = before == after && kind_of(after) != Kind::secret;
  SettingOutcome outcome{kind_of(after), name_of(after),
                         !before ? Effect::created
                         : same  ? Effect::unchanged
                                 : Effect::changed};
  const auto mark = [&](const char* sign, const auto& lines, const auto& others) {
    for (const std::string& line : lines) {
      if (std::ranges::count(others, line) == 0) outcome.difference.push_back(sign + line);
    }
  };
  mark("- ", yaml_lines(before), yaml_lines(after));
  mark("+ ", yaml_lines(after), yaml_lines(before));
  if (const auto* is = std::get_if<Receiver>(&after); is != nullptr && before) {
    const auto& was = std::get<Receiver>(*before);
    if (was.url != is->url && blanked(was).url == blanked(*is).url)
      outcome.difference.emplace_back("+ url: (changed)");
    if (was.secret && is->secret && was.secret != is->secret)
      outcome.difference.emplace_back("+ secret: (changed)");
  }
  return outcome;
}

}  // namespace

Setting as_shown(Setting setting) {
  if (auto* secret = std::get_if<Secret>(&setting)) *secret = blanked(*secret);
  if (auto* receiver = std::get_if<Receiver>(&setting)) *receiver = blanked(*receiver);
  return setting;
}

Result<control::ApplyPlan> plan_settings(const control::State& state, const User& user,
                                         std::vector<Setting> settings, Time now) {
  std::vector<Document> documents;
  documents.reserve(settings.size());
  for (Setting& setting : settings) {
    TRY(check(setting));
    // With no lines to point at, this tells which of several is meant.
    const Origin origin{settings.size() > 1 ? name_of(setting) : ""};
    documents.push_back({std::move(setting), origin});
  }
  return control::plan_apply(state, user, documents, now);
}

Applied outcome_of(const control::ApplyPlan& plan) {
  Applied applied{.warnings = plan.warnings};
  std::ranges::transform(plan.settings, std::back_inserter(applied.settings), difference_in);
  for (SettingOutcome& outcome : applied.settings) {
    const bool renewed = outcome.kind == Kind::service && plan.revisions.contains(outcome.name);
    if (renewed && outcome.effect == Effect::unchanged) outcome.effect = Effect::changed;
  }
  return applied;
}

std::vector<std::string> subjects_of(const Applied& applied) {
  std::vector<std::string> subjects;
  for (const auto& [kind, name, effect, difference] : applied.settings) {
    if (effect == Effect::unchanged) continue;
    subjects.push_back(text("{} {} ({})", kind, name, joined(difference, "; ")));
  }
  return subjects;
}

Result<Deleted> delete_setting(control::State& state, Kind kind, const std::string& name,
                               Time now) {
  Deleted deleted{as_shown(TRY(state.config->get(kind, name)))};
  // Only these can be deleted from under running work.
  if (kind == Kind::allotment || kind == Kind::booking) {
    Config next = *state.config;
    next.erase(kind, name);
    deleted.warnings = control::warnings_about(state, next, now);
  }
  TRY(control::erase_setting(state, kind, name, now));
  return deleted;
}

Result<Setting> visible_setting(const Config& config, const User& user, Kind kind,
                                const std::string& name) {
  if (auto setting = config.find(kind, name); setting && auth::may_see(user, *setting)) {
    return as_shown(*std::move(setting));
  }
  std::vector<std::string> known;
  std::vector<std::string> namesakes;  // what is named within a team may be named without it
  for (const Setting& other : config.all(kind)) {
    if (!auth::may_see(user, other)) continue;
    known.push_back(name_of(other));
    const bool within_a_team = kind == Kind::secret || kind == Kind::knowledge;
    if (within_a_team && split(known.back(), '/').back() == name) namesakes.push_back(known.back());
  }
  if (namesakes.size() == 1) return as_shown(*config.find(kind, namesakes[0]));
  if (!namesakes.empty()) return invalid("name one of {}", joined(namesakes, ", "));
  return fail(Fault::not_found, "no {} {}{}", folded(to_text(kind)), quoted(name),
              did_you_mean(name, known));
}

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<api::Deleted> /*unused*/) {
  using api::Deleted;
  static const Type& words = describe(Tag<std::vector<std::string>>{});
  static const struct : Type {
    Status read(const Value& value, void* object, Reading /*reading*/) const override {
      auto& [setting, warnings] = *static_cast<Deleted*>(object);
      TRY(describe(Tag<Setting>{}).read(value, &setting, Reading::lenient));
      const Value* given = value.find("warnings");
      return given == nullptr ? Status() : words.read(*given, &warnings, Reading::lenient);
    }
    void write(const void* object, JsonWriter& out) const override {
      const auto& [setting, warnings] = *static_cast<const Deleted*>(object);
      out.open('{').key("kind").string(to_text(kind_of(setting)));
      std::visit([&]<class T>(const T& fields) { describe(Tag<T>{}).write_members(&fields, out); },
                 setting);
      if (!warnings.empty()) words.write(&warnings, out.key("warnings"));
      out.close('}');
    }
    void schema(JsonWriter& out, NamedTypes& named) const override {
      describe(Tag<Setting>{}).schema(out, named);
      nested_schema(words, out.key("properties").open('{').key("warnings"), named);
      out.close('}');
    }
  } type{};
  return type;
}

}  // namespace gpuyard::codec
