// TLS settings for both ends, and what their failures mean.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <optional>
#include <string>

#include "crypto/openssl.h"
#include "net/client.h"

namespace gpuyard::net {

using TlsContext = crypto::Owned<SSL_CTX, SSL_CTX_free>;
using TlsSession = crypto::Owned<SSL, SSL_free>;

// Checks no certificate: its user must, before sending anything.
TlsContext unverified_client_context();
Result<TlsContext> client_context(const ClientOptions& options);
// Makes the session ask for, and insist on, the server's name or address.
Status expect_server(SSL* session, const ClientOptions& options);

// A client's error for OpenSSL's `code`; `otherwise` is its fault if no certificate was refused.
Failure tls_failure(const SSL* session, unsigned long code, const Address& server, Fault otherwise);

// Sessions start from `usual`, and need both until their handshake is over.
struct ServerContexts {
  TlsContext usual;
  TlsContext for_pool_name;
};
Result<ServerContexts> server_contexts(const crypto::Identity& own,
                                       const std::optional<crypto::Identity>& outside,
                                       const std::string& client_authority);

}  // namespace gpuyard::net
