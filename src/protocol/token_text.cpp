#include "protocol/token_text.h"

#include "base/text.h"

namespace gpuyard::protocol {
namespace {

constexpr std::size_t pin_digits = 32;

std::string_view prefix_of(TokenKind kind) {
  return kind == TokenKind::user ? "gpy" : "gpyjoin";
}

}  // namespace

std::string token_text(TokenKind kind, std::string_view authority_fingerprint,
                       std::string_view secret) {
  return text("{}_{}_{}", prefix_of(kind), authority_fingerprint.substr(0, pin_digits), secret);
}

Result<std::string> pin_of(std::string_view token, TokenKind kind) {
  const auto parts = split(token, '_');
  if (parts.size() == 3 && parts[0] == prefix_of(kind) && parts[1].size() == pin_digits) {
    return std::string(parts[1]);
  }
  return invalid("this is not a whole {} token; `gpuyard token {}` makes one, beginning {}_", kind,
                 kind == TokenKind::user ? "create" : "join", prefix_of(kind));
}

}  // namespace gpuyard::protocol
