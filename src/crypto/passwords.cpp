#include "crypto/passwords.h"

#include <sodium.h>

#include <array>

namespace gpuyard::crypto {
namespace {

// RFC 9106's choice for machines that cannot spare gigabytes.
constexpr unsigned long long passes = 3;
constexpr std::size_t memory = 64 << 20;

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  INVARIANT(started);
}

}  // namespace

Result<std::string> hash_password(std::string_view password) {
  start_sodium();
  std::array<char, crypto_pwhash_argon2id_STRBYTES> hash{};
  if (crypto_pwhash_argon2id_str(hash.data(), password.data(), password.size(), passes, memory) !=
      0)
    return fail(Fault::unavailable, "the server has no memory to check a password; try again");
  return std::string(hash.data());
}

bool is_password_of(const std::string& hash, std::string_view password) {
  start_sodium();
  return crypto_pwhash_argon2id_str_verify(hash.c_str(), password.data(), password.size()) == 0;
}

}  // namespace gpuyard::crypto
