#include "api/service_lookup.h"

#include <algorithm>

#include "auth/permissions.h"
#include "base/text.h"

namespace gpuyard::api {

bool is_known_to(const User& user, const ServiceSpec& service) {
  return auth::sees_everything(user) || std::ranges::any_of(user.teams, [&](const auto& team) {
           return is_open_to(service, team);
         });
}

Result<const ServiceSpec*> named_service(const Call& call, const Config& config) {
  const std::string& name = call.placeholders[0];
  std::vector<std::string> known;
  for (const auto& [other, service] : config.services) {
    if (!is_known_to(call.user, service)) continue;
    if (other == name) return &service;
    known.push_back(other);
  }
  return fail(Fault::not_found, "no service {}{}", quoted(name), did_you_mean(name, known));
}

}  // namespace gpuyard::api
