// The bodies of the requests that change quotas, and of their replies.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/grants.h"

namespace gpuyard::api {

struct TeamMember {
  std::string name;
  Role role = Role::member;
};

struct AdoptRequest {
  std::map<std::string, std::vector<std::string>> teams;  // to names of nodes, or patterns
  bool dry_run = false;
};

// What asking for quota, handing it over and booking have in common.
struct Wish {
  std::optional<std::string> team;  // that asks, gives or is booked for
  CardsByKey gpus;
  std::optional<Moment> from;
  std::optional<Moment> until;
};

struct QuotaRequest {
  Wish wish;
  std::optional<std::string> note;
};

struct GiftRequest {
  Wish wish;
  std::string to;
  std::optional<std::string> note;
};

struct BookingRequest {
  Wish wish;
  std::optional<std::string> name;
};

struct ApprovalRequest {
  std::optional<Moment> until;
  bool for_good = false;
};

struct GrantChange {
  reports::Grant grant;
  std::vector<std::string> warnings;
};

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<api::TeamMember>);
const Type& describe(Tag<api::AdoptRequest>);
const Type& describe(Tag<api::QuotaRequest>);
const Type& describe(Tag<api::GiftRequest>);
const Type& describe(Tag<api::BookingRequest>);
const Type& describe(Tag<api::ApprovalRequest>);
const Type& describe(Tag<api::GrantChange>);

}  // namespace gpuyard::codec
