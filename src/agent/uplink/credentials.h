// This node's key and certificate: joining a pool, keeping them on disk, and renewing them.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "agent/data_folder.h"
#include "agent/settings.h"
#include "net/client.h"

namespace gpuyard::agent {

// What is kept of a successful join.
struct Joined {
  std::string url;
  std::string name;
  std::string authority;
  std::string certificate;
  Time renew_at;
};

// The message in the body of a refusal, or else the body itself.
std::string refusal_message(const std::string& body);

// For one thread, except that any may call `client_options`.
class Credentials {
 public:
  explicit Credentials(Settings settings);

  // Reads what is stored, or else makes a key and checks that there is the means to join.
  Status load();

  bool can_join() const { return settings_.token.has_value(); }
  const std::optional<Joined>& joined() const { return joined_; }
  // Nothing until it has joined.
  std::optional<net::ClientOptions> client_options() const;

  // Fault::unreachable, unavailable and no_space are worth another try.
  Status join();
  Status renew();

 private:
  Status load_membership();
  Status refuse_other_pools_attempts(const std::string& authority) const;
  Status obtain_certificate(const net::ClientOptions& options, std::string_view path,
                            std::string body);
  Status store(Joined joined);

  Settings settings_;
  DataFolder folder_;
  std::string key_;

  mutable std::mutex mutex_;  // for changing `joined_`, and for reading it from another thread
  std::optional<Joined> joined_;
};

}  // namespace gpuyard::agent
