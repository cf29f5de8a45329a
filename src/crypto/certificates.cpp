#include "crypto/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "crypto/openssl.h"

namespace gpuyard::crypto {
namespace {

using SigningRequest = Owned<X509_REQ, X509_REQ_free>;

constexpr Duration clock_skew = 1h;
constexpr Duration authority_lifetime = std::chrono::years(20);
constexpr std::size_t longest_name = 1024;

// What a certificate may be used for, in the words of x509v3_config(5).
struct Role {
  const char* organisation;  // so that no leaf's subject can equal its issuer's
  const char* constraints;
  const char* usage;
  const char* extended_usage;
};
constexpr Role authority_role{"gpuyard authority", "critical,CA:TRUE,pathlen:0",
                              "critical,keyCertSign,cRLSign", nullptr};
constexpr Role server_role{"gpuyard server", "critical,CA:FALSE", "critical,digitalSignature",
                           "serverAuth"};
constexpr Role client_role{"gpuyard client", "critical,CA:FALSE", "critical,digitalSignature",
                           "clientAuth"};

Failure cannot(std::string_view action) {
  const auto code = ERR_peek_last_error();
  ERR_clear_error();
  return fail(Fault::internal, "cannot {}; `openssl errstr {:08X}` says why", action, code);
}

Result<Key> new_key() {
  start_openssl();
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  if (!key) return cannot("make a key");
  return key;
}

std::string key_pem(const Key& key) {
  return written_by([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

bool is_p256(const EVP_PKEY* key) {
  std::array<char, 32> group{};
  return EVP_PKEY_get_group_name(key, group.data(), group.size(), nullptr) == 1 &&
         std::string_view(group.data()) == SN_X9_62_prime256v1;
}

Result<SigningRequest> read_request(std::string_view pem) {
  SigningRequest request(
      PEM_read_bio_X509_REQ(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
  EVP_PKEY* key = request ? X509_REQ_get0_pubkey(request.get()) : nullptr;
  const bool right_kind = key != nullptr && is_p256(key);
  const bool proven = right_kind && X509_REQ_verify(request.get(), key) == 1;
  ERR_clear_error();
  if (!request) return invalid("this is no certificate request in PEM form");
  if (!right_kind) return invalid("the certificate request must be for a P-256 key");
  if (!proven) return invalid("the certificate request was not signed by the key that it names");
  return request;
}

bool add_to_subject(X509* certificate, int field, std::string_view value) {
  return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), field, V_ASN1_UTF8STRING,
                                    unsigned_bytes(value), static_cast<int>(value.size()), -1, 0);
}

bool add_extension(X509* certificate, X509* issuer, int kind, const char* value) {
  if (value == nullptr) return true;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, &context, kind, value));
  return extension && X509_add_ext(certificate, extension.get(), -1);
}

// Hosts go in one by one, never through the text form, where a comma would start another entry.
Status add_hosts(X509* certificate, const std::vector<std::string>& hosts) {
  if (hosts.empty()) return invalid("a server's certificate needs at least one name or address");
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  for (const std::string& host : hosts) {
    if (host.empty() || !std::ranges::all_of(host, [](char c) { return c > ' ' && c <= '~'; })) {
      return invalid("{} is no host name or address; write it in ASCII", quoted(host));
    }
    const std::string zoneless = host.substr(0, host.find('%'));
    const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(zoneless.c_str()));
    GENERAL_NAME* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS,
                                          zoneless.c_str(), 0);
    if (name == nullptr || !sk_GENERAL_NAME_push(names.get(), name)) return cannot("name a host");
  }
  if (X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0) != 1) {
    return cannot("name the hosts");
  }
  return {};
}

// A certificate that lacks only its issuer's part.
Result<Certificate> draft(const Role& role, std::string_view name, EVP_PKEY* key, Time now,
                          Duration lifetime) {
  if (name.empty() || name.size() > longest_name || !is_utf8(name)) {
    return invalid("{} cannot name a certificate; use 1 to {} bytes of UTF-8", quoted(name),
                   longest_name);
  }
  Certificate certificate(X509_new());
  X509* made = certificate.get();
  const Owned<BIGNUM, BN_free> serial(BN_new());
  const bool filled = made != nullptr && serial && X509_set_version(made, X509_VERSION_3) &&
                      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) &&
                      ASN1_TIME_set(X509_getm_notBefore(made), unix_seconds(now - clock_skew)) &&
                      ASN1_TIME_set(X509_getm_notAfter(made), unix_seconds(now + lifetime)) &&
                      add_to_subject(made, NID_organizationName, role.organisation) &&
                      add_to_subject(made, NID_commonName, name) && X509_set_pubkey(made, key) &&
                      add_extension(made, nullptr, NID_basic_constraints, role.constraints) &&
                      add_extension(made, nullptr, NID_key_usage, role.usage) &&
                      add_extension(made, nullptr, NID_ext_key_usage, role.extended_usage) &&
                      add_extension(made, nullptr, NID_subject_key_identifier, "hash");
  if (!filled) return cannot("fill in a certificate");
  return certificate;
}

Result<std::string> sign(X509* certificate, X509* issuer, EVP_PKEY* issuer_key) {
  const bool done =
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
      add_extension(certificate, issuer, NID_authority_key_identifier, "keyid:always") &&
      X509_sign(certificate, issuer_key, EVP_sha256()) > 0;
  if (!done) return cannot("sign a certificate");
  return pem_of(certificate);
}

Result<std::string> sign(X509* certificate, const Identity& authority) {
  const Credentials issuer = TRY(in_field("authority", read_identity(authority)));
  return sign(certificate, issuer.chain.front().get(), issuer.key.get());
}

}  // namespace

Result<std::string> generate_key() {
  return key_pem(TRY(new_key()));
}

Result<Identity> create_authority(std::string_view name, Time now) {
  const Key key = TRY(new_key());
  const Certificate own = TRY(draft(authority_role, name, key.get(), now, authority_lifetime));
  std::string certificate = TRY(sign(own.get(), own.get(), key.get()));
  return Identity{.key = key_pem(key), .certificate = std::move(certificate)};
}

Result<Identity> issue_server(const Identity& authority, const std::vector<std::string>& hosts,
                              Time now, Duration lifetime) {
  const Key key = TRY(new_key());
  const Certificate leaf = TRY(draft(server_role, "gpuyard server", key.get(), now, lifetime));
  TRY(add_hosts(leaf.get(), hosts));
  const std::string certificate = TRY(sign(leaf.get(), authority));
  return Identity{.key = key_pem(key), .certificate = certificate + authority.certificate};
}

Result<std::string> create_request(std::string_view key) {
  const Key holder = TRY(read_key(key));
  const SigningRequest request(X509_REQ_new());
  if (!request || !X509_REQ_set_pubkey(request.get(), holder.get()) ||
      X509_REQ_sign(request.get(), holder.get(), EVP_sha256()) <= 0) {
    return cannot("make a certificate request");
  }
  return written_by([&](BIO* out) { return PEM_write_bio_X509_REQ(out, request.get()); });
}

Result<std::string> requested_key_fingerprint(std::string_view request) {
  const SigningRequest proof = TRY(read_request(request));
  return fingerprint_of(X509_REQ_get_X509_PUBKEY(proof.get()));
}

Result<std::string> issue_client(const Identity& authority, std::string_view request,
                                 std::string_view common_name, Time now, Duration lifetime) {
  const SigningRequest proof = TRY(read_request(request));
  const Certificate leaf =
      TRY(draft(client_role, common_name, X509_REQ_get0_pubkey(proof.get()), now, lifetime));
  return sign(leaf.get(), authority);
}

Result<CertificateFacts> inspect(std::string_view certificate) {
  const auto chain = TRY(read_certificates(certificate));
  const X509* first = chain.front().get();
  return CertificateFacts{.common_name = common_name_of(first),
                          .fingerprint = fingerprint_of(first),
                          .key_fingerprint = fingerprint_of(X509_get_X509_PUBKEY(first)),
                          .not_before = time_of(X509_get0_notBefore(first)),
                          .not_after = time_of(X509_get0_notAfter(first))};
}

}  // namespace gpuyard::crypto
