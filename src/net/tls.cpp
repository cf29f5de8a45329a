#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <strings.h>

#include "base/text.h"

namespace gpuyard::net {
namespace {

TlsContext new_context(const SSL_METHOD* (*method)()) {
  crypto::start_openssl();
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_SSL_STRINGS, nullptr);
  TlsContext context(SSL_CTX_new(method()));
  INVARIANT(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION) == 1);
  SSL_CTX_set_security_level(context.get(), 2);
  SSL_CTX_set_mode(context.get(), SSL_MODE_NO_AUTO_CHAIN);
  // No resumption: every connection proves its certificate anew, and no command lives to resume.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return context;
}

enum class Root { shown, left_out };

Status show(SSL_CTX* context, const crypto::Identity& identity, Root root) {
  const auto [key, chain] = TRY(crypto::read_identity(identity));
  bool accepted = SSL_CTX_use_certificate(context, chain.front().get()) == 1 &&
                  SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  for (std::size_t i = 1; accepted && i < chain.size(); ++i) {
    if (root == Root::left_out && X509_self_signed(chain[i].get(), 0) == 1) continue;
    accepted = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  ERR_clear_error();
  if (accepted) return {};
  return invalid("the certificate is too weak; it needs SHA-256, and P-256 or 2048-bit RSA");
}

Status trust(SSL_CTX* context, std::string_view authority) {
  const auto certificates = TRY(crypto::read_certificates(authority));
  for (const auto& certificate : certificates) {
    INVARIANT(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get()) == 1);
    // A browser then offers its user no certificates from elsewhere.
    INVARIANT(SSL_CTX_add_client_CA(context, certificate.get()) == 1);
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  return {};
}

Result<TlsContext> server_context(const crypto::Identity& identity, Root root,
                                  const std::string& client_authority) {
  TlsContext context = new_context(TLS_server_method);
  TRY(show(context.get(), identity, root));
  if (!client_authority.empty()) TRY(trust(context.get(), client_authority));
  return context;
}

int choose_by_name(SSL* session, int* /*alert*/, void* for_pool_name) {
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  if (name != nullptr && strcasecmp(name, std::string(pool_server_name).c_str()) == 0) {
    SSL_set_SSL_CTX(session, static_cast<SSL_CTX*>(for_pool_name));
  }
  return SSL_TLSEXT_ERR_OK;
}

std::string_view advice_for(long verdict) {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH: return "use a name or address that it was issued for";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID: return "check the clocks of both machines";
    default: return "check the address, and that you have this pool's authority";
  }
}

// Why the peer would not have our certificate, if that is what the alert says.
std::string_view refusal_in(int alert) {
  switch (alert) {
    case SSL_AD_CERTIFICATE_EXPIRED: return "it has expired";
    case SSL_AD_CERTIFICATE_REVOKED: return "it was revoked";
    case SSL_AD_CERTIFICATE_REQUIRED: return "none was shown";
    case SSL_AD_UNSUPPORTED_CERTIFICATE: return "it is not a client's";
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_CERTIFICATE_UNKNOWN: return "it is damaged or not valid yet";
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_DECRYPT_ERROR: return "it is from another authority";
    default: return {};
  }
}

}  // namespace

TlsContext unverified_client_context() {
  return new_context(TLS_client_method);
}

Result<TlsContext> client_context(const ClientOptions& options) {
  TlsContext context = unverified_client_context();
  if (options.authority) {
    TRY(trust(context.get(), *options.authority));
  } else {
    SSL_CTX_set_default_verify_paths(context.get());
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  }
  if (options.identity) TRY(show(context.get(), *options.identity, Root::left_out));
  return context;
}

Status expect_server(SSL* session, const ClientOptions& options) {
  std::string name = options.server_name.value_or(options.server.host);
  name = name.substr(0, name.find('%'));  // an IPv6 zone means nothing to the other end
  X509_VERIFY_PARAM* checks = SSL_get0_param(session);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1) return {};
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // To OpenSSL an empty name means any host, and a leading dot any host in the domain.
  if (name.empty() || name.starts_with('.') ||
      X509_VERIFY_PARAM_set1_host(checks, name.data(), name.size()) != 1 ||
      SSL_set_tlsext_host_name(session, name.c_str()) != 1) {
    return invalid("{} is no host name", quoted(name));
  }
  return {};
}

Failure tls_failure(const SSL* session, unsigned long code, const Address& server,
                    Fault otherwise) {
  ERR_clear_error();
  const std::string url = to_url(server);
  const int reason = ERR_GET_LIB(code) == ERR_LIB_SSL ? ERR_GET_REASON(code) : 0;
  const long verdict = SSL_get_verify_result(session);
  if (verdict != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE) {
    return fail(Fault::unauthenticated, "the certificate of {} is not trusted: {}; {}", url,
                X509_verify_cert_error_string(verdict), advice_for(verdict));
  }
  if (const auto why = refusal_in(reason - SSL_AD_REASON_OFFSET); !why.empty()) {
    return fail(Fault::unauthenticated, "{} refused our certificate: {}; join the pool again", url,
                why);
  }
  if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_UNSUPPORTED_PROTOCOL ||
      reason == SSL_R_TLSV1_ALERT_PROTOCOL_VERSION) {
    return fail(otherwise, "{} does not speak TLS 1.3; check the address and the port", url);
  }
  return fail(otherwise, "TLS with {} failed; `openssl errstr {:08X}` says why", url, code);
}

Result<ServerContexts> server_contexts(const crypto::Identity& own,
                                       const std::optional<crypto::Identity>& outside,
                                       const std::string& client_authority) {
  ServerContexts contexts;
  contexts.for_pool_name = TRY(server_context(own, Root::shown, client_authority));
  // Only a client with a pin needs the root, and decoding it would cost every other client time.
  contexts.usual = TRY(server_context(outside.value_or(own), Root::left_out, client_authority));
  SSL_CTX_set_tlsext_servername_callback(contexts.usual.get(), choose_by_name);
  SSL_CTX_set_tlsext_servername_arg(contexts.usual.get(), contexts.for_pool_name.get());
  return contexts;
}

}  // namespace gpuyard::net
