#include "control/secrets.h"

#include "base/text.h"

namespace gpuyard::control {

Status check_secrets(const Config& config, const JobSpec& spec) {
  for (const std::string& name : spec.secrets) {
    const auto found = config.secrets.find(team_key(*spec.team, name));
    if (found != config.secrets.end() && found->second.team == spec.team) continue;
    std::vector<std::string> known;
    for (const auto& [_, other] : config.secrets) {
      if (other.team == spec.team) known.push_back(other.name);
    }
    return invalid("team {} has no secret {}{}", *spec.team, quoted(name),
                   did_you_mean(name, known));
  }
  const Environment secrets = secrets_of(config, spec);
  for (const auto& [name, _] : spec.env) {
    if (secrets.contains(name)) return invalid("set {}, which the job's env sets too", name);
  }
  return check_variables(secrets);
}

Environment secrets_of(const Config& config, const JobSpec& spec) {
  Environment env;
  for (const std::string& name : spec.secrets) {
    const auto found = config.secrets.find(team_key(*spec.team, name));
    if (found == config.secrets.end()) continue;
    for (const auto& [variable, value] : found->second.env) env[variable] = value;
  }
  return env;
}

}  // namespace gpuyard::control
