#include "server/identity.h"

#include <algorithm>

#include "net/http.h"
#include "os/file.h"
#include "os/system.h"

namespace gpuyard::server {
namespace {

constexpr Duration own_lifetime = 24h * 30;

bool can_be_certified(const std::string& host) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-:";
  return !host.empty() && host.find_first_not_of(allowed) == std::string::npos;
}

}  // namespace

Result<crypto::Identity> open_authority(const std::string& folder, bool may_create) {
  const std::string key = folder + "/ca.key";
  const std::string certificate = folder + "/ca.pem";
  if (os::exists(key) && os::exists(certificate)) {
    return crypto::Identity{TRY(os::read_file(key)), TRY(os::read_file(certificate))};
  }
  if (!may_create) {
    return fail(Fault::conflict,
                "{} has a pool's data but not its ca.key and ca.pem; put them back", folder);
  }
  crypto::Identity authority = TRY(crypto::create_authority("gpuyard pool", os::now()));
  TRY(os::replace_file(key, authority.key));
  TRY(os::replace_file(certificate, authority.certificate, 0644));
  return authority;
}

Result<crypto::Identity> own_identity(const crypto::Identity& authority,
                                      std::vector<std::string> hosts) {
  hosts.insert(hosts.end(),
               {std::string(net::pool_server_name), "localhost", "127.0.0.1", os::host_name()});
  std::ranges::copy(os::own_addresses(), std::back_inserter(hosts));
  std::erase_if(hosts, std::not_fn(can_be_certified));
  std::ranges::sort(hosts);
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  return crypto::issue_server(authority, hosts, os::now(), own_lifetime);
}

Result<std::optional<crypto::Identity>> read_identity(
    const std::optional<CertificateFiles>& files) {
  if (!files) return std::nullopt;
  return crypto::Identity{TRY(os::read_file(files->key)), TRY(os::read_file(files->certificate))};
}

}  // namespace gpuyard::server
