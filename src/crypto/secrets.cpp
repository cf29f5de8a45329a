#include "crypto/secrets.h"

#include <openssl/hmac.h>
#include <sys/random.h>

#include <array>
#include <cerrno>
#include <climits>

#include "crypto/openssl.h"

namespace gpuyard::crypto {
namespace {

// Sealed bytes are: the format, a salt, the AES-256-GCM ciphertext, and its tag.
constexpr char format = 1;
constexpr std::size_t salt_size = 24;
constexpr std::size_t prefix_size = 1 + salt_size;
constexpr std::size_t tag_size = 16;

using Cipher = Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free>;
using Digest = std::array<unsigned char, 32>;

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t filled = 0; filled < count;) {
    const auto got = getrandom(bytes.data() + filled, count - filled, 0);
    INVARIANT(got >= 0 || errno == EINTR);
    if (got > 0) filled += got;
  }
  return bytes;
}

std::string hex(const auto& bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out;
  for (const unsigned char byte : bytes) out.append({digits[byte >> 4], digits[byte & 15]});
  return out;
}

// The key is HKDF's extract step. The secret must be HMAC's message and not its key, since HMAC
// replaces a long key with its SHA-256. Each salt gives a new key, so the nonce can be fixed.
Cipher cipher_for(std::string_view secret, std::string_view prefix, bool sealing) {
  start_openssl();
  const std::string salt = "gpuyard seal" + std::string(prefix);
  Digest key{};
  INVARIANT(HMAC(EVP_sha256(), salt.data(), static_cast<int>(salt.size()), unsigned_bytes(secret),
                 secret.size(), key.data(), nullptr) != nullptr);
  constexpr std::array<unsigned char, 12> nonce{};
  Cipher cipher(EVP_CIPHER_CTX_new());
  INVARIANT(cipher && EVP_CipherInit_ex(cipher.get(), EVP_aes_256_gcm(), nullptr, key.data(),
                                        nonce.data(), sealing) == 1);
  OPENSSL_cleanse(key.data(), key.size());
  return cipher;
}

std::string run(const Cipher& cipher, std::string_view input) {
  INVARIANT(input.size() <= INT_MAX);
  std::string output(input.size(), '\0');
  int size = 0;
  INVARIANT(EVP_CipherUpdate(cipher.get(), reinterpret_cast<unsigned char*>(output.data()), &size,
                             unsigned_bytes(input), static_cast<int>(input.size())) == 1);
  return output;
}

bool finish(const Cipher& cipher) {
  std::array<unsigned char, EVP_MAX_BLOCK_LENGTH> rest{};  // GCM leaves none
  int size = 0;
  return EVP_CipherFinal_ex(cipher.get(), rest.data(), &size) == 1;
}

}  // namespace

std::string random_hex(std::size_t bytes) {
  return hex(random_bytes(bytes));
}

std::string sha256_hex(std::string_view bytes) {
  start_openssl();
  Digest digest{};
  INVARIANT(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr));
  return hex(digest);
}

std::string seal(std::string_view secret, std::string_view plain) {
  std::string sealed = format + random_bytes(salt_size);
  const Cipher cipher = cipher_for(secret, sealed, true);
  sealed += run(cipher, plain);
  std::string tag(tag_size, '\0');
  INVARIANT(finish(cipher));
  INVARIANT(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, tag_size, tag.data()) == 1);
  return sealed + tag;
}

Result<std::string> unseal(std::string_view secret, std::string_view sealed) {
  if (sealed.size() < prefix_size + tag_size || sealed.front() != format) {
    return invalid("the sealed data is cut short, or was written by a newer gpuyard");
  }
  const Cipher cipher = cipher_for(secret, sealed.substr(0, prefix_size), false);
  sealed.remove_prefix(prefix_size);
  std::string plain = run(cipher, sealed.substr(0, sealed.size() - tag_size));
  std::string tag(sealed.substr(plain.size()));
  INVARIANT(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_SET_TAG, tag_size, tag.data()) == 1);
  if (!finish(cipher)) return invalid("the sealed data is damaged, or belongs to another secret");
  return plain;
}

}  // namespace gpuyard::crypto
