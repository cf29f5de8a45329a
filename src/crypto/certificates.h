// Keys and X.509 certificates, all passed as PEM text. Safe to call from any thread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace gpuyard::crypto {

struct Identity {
  std::string key;
  std::string certificate;  // perhaps followed by the rest of its chain
};

struct CertificateFacts {
  std::string common_name;
  std::string fingerprint;      // SHA-256 of the whole certificate, in hex
  std::string key_fingerprint;  // SHA-256 of its public key, in hex
  Time not_before;
  Time not_after;
};

Result<std::string> generate_key();

// A self-signed authority that lasts 20 years and can sign only leaves.
Result<Identity> create_authority(std::string_view name, Time now);

// A new key, with a certificate good only for serving `hosts` (names or addresses), followed by
// the authority's, so that a client with only a pin can check it.
Result<Identity> issue_server(const Identity& authority, const std::vector<std::string>& hosts,
                              Time now, Duration lifetime);

// A signing request, which proves that its sender holds the key.
Result<std::string> create_request(std::string_view key);
// Checks that proof, and gives the fingerprint of the key. Fault::invalid if it is no request.
Result<std::string> requested_key_fingerprint(std::string_view request);
// A certificate good only for being a client. Nothing but the key is taken from the request.
Result<std::string> issue_client(const Identity& authority, std::string_view request,
                                 std::string_view common_name, Time now, Duration lifetime);

// Of the first certificate in the text.
Result<CertificateFacts> inspect(std::string_view certificate);

}  // namespace gpuyard::crypto
