// Passwords, hashed with Argon2id. Each call takes 64M of memory, and about 0.1 s.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace gpuyard::crypto {

// With its salt and its parameters, so that these can change.
Result<std::string> hash_password(std::string_view password);
bool is_password_of(const std::string& hash, std::string_view password);

}  // namespace gpuyard::crypto
