#include "cli/serve/flags.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/job_flags.h"
#include "codec/json.h"
#include "codec/service_types.h"
#include "codec/yaml.h"

namespace gpuyard::cli {
namespace {

using codec::Value;

const std::vector<codec::Field>& fields_of_a_service() {
  return describe(codec::Tag<ServiceSpec>{}).fields();
}

bool is_of_jobs(std::string_view field) {
  const auto& fields = describe(codec::Tag<JobSpec>{}).fields();
  return std::ranges::count(fields, field, &codec::Field::name) > 0;
}

std::string flag_name(std::string_view field) {
  std::string name(field.substr(0, field.find_first_of(".[")));
  std::ranges::replace(name, '_', '-');
  return name.append(field.substr(name.size()));
}

os::Flag own_flag(const codec::Field& field) {
  static const std::map<std::string_view, os::Flag> special = {
      {"engine", {.value = "NAME", .help = "left out: llama.cpp for GGUF, else vllm"}},
      {"model", {.value = "MODEL", .help = "a path, or OWNER/NAME[:QUANTISATION] on a hub"}},
      {"hub", {.value = "NAME"}},
      {"mirror", {.value = "URL"}},
      {"health", {.value = "PATH"}},
      {"args", {.value = "WORD", .help = "for the engine; may be repeated, or follow --"}},
      {"protocol", {.value = "NAME", .choices = {"openai", "http"}}},
      {"replicas", {.value = "N|MIN-MAX"}},
      {"spares", {.value = "CLUSTER=N,..."}},
      {"scaling", {.value = "KEY=VALUE,...", .help = "queue, p95, p99 and idle"}},
      {"shared_with", {.value = "TEAM,..."}},
      {"token_prices", {.value = "input=N,output=N"}},
  };
  const auto is = [&]<class T>(codec::Tag<T> tag) { return &field.type() == &describe(tag); };
  const bool is_switch = is(codec::Tag<bool>{}) || is(codec::Tag<std::optional<bool>>{});
  const auto found = special.find(field.name);
  os::Flag flag = found != special.end()       ? found->second
                  : is(codec::Tag<Duration>{}) ? os::Flag{.value = "DURATION"}
                                               : os::Flag{.value = is_switch ? "" : "N"};
  flag.name = flag_name(field.name);
  if (flag.help.empty()) flag.help = field.help;
  const auto offer = [&](auto names) { flag.choices.assign(names.begin(), names.end()); };
  if (field.name == "engine") offer(names_of(InferenceEngine{}));
  if (field.name == "hub") offer(names_of(Hub{}));
  return flag;
}

Status add_word(std::string_view field, const std::string& word, Value& value) {
  const auto of = [](std::string_view part) { return Value::of(std::string(trimmed(part))); };
  if (!is_utf8(word)) return invalid("must be UTF-8");
  if (field == "args") {
    value.append(Value::of(word));
  } else if (field == "shared_with") {
    for (const auto team : split(word, ',')) value.append(of(team));
  } else if (field == "spares" || field == "scaling" || field == "token_prices" ||
             (field == "replicas" && word.find('=') != std::string::npos)) {
    for (const auto pair : split(word, ',')) {
      const auto sides = split(pair, '=');
      if (sides.size() != 2) return invalid("takes KEY=VALUE,..., not {}", quoted(word));
      value.set(trimmed(sides[0]), of(sides[1]));
    }
  } else if (const auto ends = split(word, '-');
             field == "replicas" && ends.size() == 2 && !ends[0].empty()) {
    value.set("min", of(ends[0]));
    value.set("max", of(ends[1]));
  } else {
    value = Value::of(word);
  }
  return {};
}

Result<ServiceSpec> read_fields(const os::Arguments& arguments) {
  if (!arguments.operands.empty() && arguments.value("model"))
    return invalid("give MODEL or --model, not both");
  const bool has_model = !arguments.operands.empty() || arguments.value("model");
  Value fields =
      TRY(fields_of(arguments, has_model ? std::vector<std::string>() : arguments.after_dashes));
  if (fields.find("name") == nullptr) fields.set("name", Value::of(""));
  for (const codec::Field& field : fields_of_a_service()) {
    if (is_of_jobs(field.name)) continue;
    std::vector<std::string> words = arguments.values(flag_name(field.name));
    if (field.name == "model" && words.empty()) words = arguments.operands;
    if (field.name == "args" && has_model)
      words.insert(words.end(), arguments.after_dashes.begin(), arguments.after_dashes.end());
    Value value;
    for (const std::string& word : words)
      TRY(in_field(field.name, add_word(field.name, word, value)));
    if (!words.empty()) fields.set(field.name, std::move(value));
  }
  return codec::from_value<ServiceSpec>(fields, codec::Reading::strict);
}

Value value_of(const ServiceSpec& service) {
  return *codec::parse_json(codec::to_json(service));
}

}  // namespace

std::vector<os::Flag> service_flags() {
  const std::vector<os::Flag> of_jobs = job_flags();
  std::vector<os::Flag> flags;
  for (const codec::Field& field : fields_of_a_service()) {
    const auto found = std::ranges::find(of_jobs, flag_name(field.name), &os::Flag::name);
    flags.push_back(found == of_jobs.end() ? own_flag(field) : *found);
    if (found != of_jobs.end()) flags.back().help = field.help;
  }
  return flags;
}

Result<ServiceSpec> service_in(const os::Arguments& arguments) {
  auto service = read_fields(arguments);
  return service ? std::move(service) : as_of_a_flag(service.error());
}

Value document_of(const ServiceSpec& service) {
  const auto line_of = [](const Value& field) { return codec::to_yaml({.items = {field}}); };
  const Value defaults = value_of({});
  Value document;
  document.set("kind", Value::of("Service"));
  for (const Value& field : value_of(service).items) {
    const Value* usual = defaults.find(field.key);
    if (usual == nullptr || line_of(*usual) != line_of(field)) document.set(field.key, field);
  }
  return document;
}

Failure as_of_a_flag(Error error) {
  if (error.field == "model") {
    error.field = "MODEL";
  } else if (!error.field.empty()) {
    error.field = "--" + flag_name(error.field);
  }
  error.file.clear();
  return Failure(std::move(error));
}

}  // namespace gpuyard::cli
