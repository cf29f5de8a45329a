#include "protocol/shell.h"

namespace gpuyard::protocol {
namespace {

constexpr const char* find_a_shell =
    R"(for s in "$SHELL" bash sh; do SHELL=$(command -v "$s") && export SHELL && exec "$SHELL" "$@"; done)";

}  // namespace

std::vector<std::string> shell_command(const std::vector<std::string>& shell_arguments) {
  std::vector<std::string> words = {"sh", "-c", find_a_shell, "shell"};
  words.insert(words.end(), shell_arguments.begin(), shell_arguments.end());
  return words;
}

}  // namespace gpuyard::protocol
