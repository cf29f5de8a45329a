#include "crypto/openssl.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <ctime>

#include "base/text.h"
#include "crypto/secrets.h"

namespace gpuyard::crypto {
namespace {

template <class T>
std::string der_digest(const T* object, int (*encode)(const T*, unsigned char**)) {
  unsigned char* der = nullptr;
  const int size = encode(object, &der);
  INVARIANT(size > 0);
  std::string digest = sha256_hex({reinterpret_cast<char*>(der), static_cast<std::size_t>(size)});
  OPENSSL_free(der);
  return digest;
}

}  // namespace

// Every command pays for this start, so it skips what gpuyard never uses: openssl.cnf, error texts
// and the legacy table of ciphers by name. Nothing is torn down at exit, when threads may still
// run.
void start_openssl() {
  constexpr auto lean = OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS |
                        OPENSSL_INIT_NO_ADD_ALL_CIPHERS | OPENSSL_INIT_NO_ATEXIT;
  static const int started = OPENSSL_init_crypto(lean, nullptr);
  INVARIANT(started == 1);
}

Bio reader_of(std::string_view bytes) {
  start_openssl();
  Bio bio(BIO_new_mem_buf(bytes.empty() ? "" : bytes.data(), static_cast<int>(bytes.size())));
  INVARIANT(bio != nullptr);
  return bio;
}

int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) {
  return -1;
}

Result<std::vector<Certificate>> read_certificates(std::string_view pem) {
  const Bio bio = reader_of(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (!reached_end) return invalid("a certificate is damaged; copy its PEM file again, whole");
  if (certificates.empty()) {
    return invalid("no certificate found; it must be PEM text with a BEGIN CERTIFICATE line");
  }
  return certificates;
}

Result<Key> read_key(std::string_view pem) {
  Key key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
  ERR_clear_error();
  if (key) return key;
  if (pem.find("ENCRYPTED") != std::string_view::npos) {
    return invalid("the key has a passphrase; remove it with `openssl pkey -in OLD -out NEW`");
  }
  return invalid("no private key found; it must be PEM text with a BEGIN PRIVATE KEY line");
}

Result<Credentials> read_identity(const Identity& identity) {
  Credentials credentials;
  credentials.chain = TRY(read_certificates(identity.certificate));
  credentials.key = TRY(read_key(identity.key));
  const X509* own = credentials.chain.front().get();
  if (X509_check_private_key(own, credentials.key.get()) == 1) return credentials;
  ERR_clear_error();
  return invalid(
      "the key does not match the certificate for {}; give the key that it was issued for, and "
      "put that certificate first in its file",
      quoted(common_name_of(own)));
}

std::string pem_of(X509* certificate) {
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

std::string fingerprint_of(const X509* certificate) {
  return der_digest(certificate, i2d_X509);
}

std::string fingerprint_of(const X509_PUBKEY* key) {
  return der_digest(key, i2d_X509_PUBKEY);
}

std::string common_name_of(const X509* certificate) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return {};
  unsigned char* utf8 = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&utf8, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  std::string name = size > 0 ? std::string(reinterpret_cast<char*>(utf8), size) : "";
  OPENSSL_free(utf8);
  return name;
}

Time time_of(const ASN1_TIME* time) {
  std::tm parts{};
  return ASN1_TIME_to_tm(time, &parts) == 1 ? from_unix_seconds(timegm(&parts)) : Time{};
}

}  // namespace gpuyard::crypto
