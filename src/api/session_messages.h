// The bodies of signing in, and of what goes with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/type.h"
#include "model/settings.h"

namespace gpuyard::api {

struct SignIn {
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::optional<std::string> link;
};

struct OpenedSession {
  std::string key;
  std::string user;
  Time expires_at;
};

struct Account {
  std::string user;
  Role role = Role::member;
  std::vector<std::string> teams;
  std::optional<std::string> unix_account;
  bool has_password = false;
  bool must_give_password = false;
  std::string currency;
  std::string version;
};

struct LinkRequest {
  std::optional<std::string> user;
  Duration expires = 10min;
};

struct IssuedLink {
  std::string url;
  std::string path;
  std::string user;
  Time expires_at;
};

struct PasswordChange {
  std::string password;
  std::optional<std::string> current;
};

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<api::SignIn>);
const Type& describe(Tag<api::OpenedSession>);
const Type& describe(Tag<api::Account>);
const Type& describe(Tag<api::LinkRequest>);
const Type& describe(Tag<api::IssuedLink>);
const Type& describe(Tag<api::PasswordChange>);

}  // namespace gpuyard::codec
