// The pool's authority, and the certificates that its server shows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "crypto/certificates.h"

namespace gpuyard::server {

// Made only for a pool that has no data yet: every node and every token is tied to it. Its public
// half is FOLDER/ca.pem.
Result<crypto::Identity> open_authority(const std::string& folder, bool may_create);

// For this machine's names and addresses, and for `hosts`.
Result<crypto::Identity> own_identity(const crypto::Identity& authority,
                                      std::vector<std::string> hosts);

struct CertificateFiles {
  std::string certificate;
  std::string key;
};

Result<std::optional<crypto::Identity>> read_identity(const std::optional<CertificateFiles>& files);

}  // namespace gpuyard::server
