// OpenSSL's objects with owners, and their PEM forms. Only for `crypto` and `net`.
#pragma once

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "crypto/certificates.h"

namespace gpuyard::crypto {

template <auto free_function>
struct FreeWith {
  void operator()(auto* object) const { free_function(object); }
};
template <class T, auto free_function>
using Owned = std::unique_ptr<T, FreeWith<free_function>>;

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

// Starts OpenSSL, once. Call it before anything else of OpenSSL's.
void start_openssl();

// Every certificate in the text, and at least one.
Result<std::vector<Certificate>> read_certificates(std::string_view pem);
Result<Key> read_key(std::string_view pem);

struct Credentials {
  Key key;
  std::vector<Certificate> chain;  // the key's own certificate comes first
};
Result<Credentials> read_identity(const Identity& identity);

Bio reader_of(std::string_view bytes);  // does not copy them
// For PEM readers, which would otherwise ask the terminal.
int no_passphrase(char* buffer, int size, int writing, void* context);

// What `write(BIO*)` writes.
template <class Write>
std::string written_by(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  INVARIANT(bio && write(bio.get()) == 1);
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(bio.get(), &bytes);
  return std::string(bytes, size);
}

std::string pem_of(X509* certificate);
std::string fingerprint_of(const X509* certificate);
std::string fingerprint_of(const X509_PUBKEY* key);
std::string common_name_of(const X509* certificate);  // empty if it has none
Time time_of(const ASN1_TIME* time);

inline const unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

}  // namespace gpuyard::crypto
