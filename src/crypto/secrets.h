// Randomness, digests and sealed bytes. Safe to call from any thread.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace gpuyard::crypto {

// Twice as many lower-case hex digits as `bytes`, from the kernel's generator.
std::string random_hex(std::size_t bytes);

std::string sha256_hex(std::string_view bytes);

// Encrypts and authenticates under a key derived from `secret`, which must be random, not a
// password. The key cannot be worked out from sha256_hex(secret).
std::string seal(std::string_view secret, std::string_view plain);
Result<std::string> unseal(std::string_view secret, std::string_view sealed);

}  // namespace gpuyard::crypto
