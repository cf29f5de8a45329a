// How tokens are written: "gpy_<pin>_<secret>" for users and "gpyjoin_<pin>_<secret>" for nodes.
//
// The pin is the start of the fingerprint of the pool's authority. Whoever is handed a token can
// therefore tell the real server from an impostor before sending it anything.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/enum_names.h"
#include "base/result.h"

namespace gpuyard {

enum class TokenKind : std::uint8_t { user, join };
constexpr auto names_of(TokenKind /*unused*/) {
  return names("user", "join");
}

namespace protocol {

std::string token_text(TokenKind kind, std::string_view authority_fingerprint,
                       std::string_view secret);

// Fault::invalid, with advice, for anything but a token of this kind.
Result<std::string> pin_of(std::string_view token, TokenKind kind);

}  // namespace protocol
}  // namespace gpuyard
