// How a machine becomes a node, and proves afterwards that it is one.
//
// A node is its key. Its certificate names its id, which is never given out again, so removing the
// node revokes every certificate that it ever had.
#pragma once

#include <optional>
#include <string>

#include "crypto/certificates.h"
#include "engine/engine.h"
#include "protocol/messages.h"

namespace gpuyard::auth {

class NodeAuthority {
 public:
  NodeAuthority(engine::Engine& engine, crypto::Identity authority, Duration lifetime)
      : engine_(engine), authority_(std::move(authority)), lifetime_(lifetime) {}

  Result<protocol::Membership> join(const protocol::JoinRequest& request,
                                    const std::string& source);
  Result<protocol::Membership> renew(const Node& node, const protocol::RenewRequest& request) const;

  // The node behind a verified client certificate, without its inventory.
  Result<Node> identify(const std::optional<std::string>& common_name);

 private:
  Result<protocol::Membership> certify(const Node& node, const std::string& request) const;

  engine::Engine& engine_;
  crypto::Identity authority_;
  Duration lifetime_;
};

}  // namespace gpuyard::auth
