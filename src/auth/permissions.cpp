#include "auth/permissions.h"

namespace gpuyard::auth {

bool sees_everything(const User& user) {
  return user.role == Role::admin || user.role == Role::auditor;
}

bool may_see(const User& user, std::string_view owner, std::string_view team) {
  return sees_everything(user) || user.name == owner || belongs_to(user, team);
}

bool may_see(const User& user, const Submission& submission) {
  return sees_everything(user) || user.number == submission.user_number ||
         belongs_to(user, submission.team());
}

bool may_handle(const User& user, const Submission& submission) {
  return user.role == Role::admin || user.number == submission.user_number ||
         (user.role == Role::lead && belongs_to(user, submission.team()));
}

bool may_see(const User& user, const Setting& setting) {
  if (sees_everything(user)) return true;
  if (kind_of(setting) == Kind::receiver) return false;
  if (const auto* extra = std::get_if<Allotment>(&setting)) {
    return belongs_to(user, extra->team) || (extra->giver && belongs_to(user, *extra->giver));
  }
  if (const auto* environment = std::get_if<EnvironmentSpec>(&setting)) {
    return !environment->team || belongs_to(user, *environment->team);
  }
  if (const auto* profile = std::get_if<Profile>(&setting))
    return !profile->team || belongs_to(user, *profile->team);
  if (const auto* secret = std::get_if<Secret>(&setting)) return belongs_to(user, *secret->team);
  if (const auto* base = std::get_if<KnowledgeSpec>(&setting)) return belongs_to(user, *base->team);
  if (const auto* service = std::get_if<ServiceSpec>(&setting))
    return belongs_to(user, *service->team);
  const auto* other = std::get_if<User>(&setting);
  return other == nullptr || other->name == user.name;
}

Status require_admin(const User& user) {
  if (user.role == Role::admin) return {};
  return fail(Fault::forbidden, "only an admin may do this, and the role of {} is {}", user.name,
              user.role);
}

Status require_lead(const User& user, std::string_view team) {
  if (user.role == Role::admin || (user.role == Role::lead && belongs_to(user, team))) return {};
  return fail(Fault::forbidden, "only a lead of team {} or an admin may do this", team);
}

Status require_submitter(const User& user) {
  if (user.role != Role::auditor) return {};
  return fail(Fault::forbidden, "{} is an auditor, who may look but not run jobs", user.name);
}

}  // namespace gpuyard::auth
