// completion. Each script only asks the program itself, so none can fall out of date.
#include <map>

#include "base/text.h"
#include "cli/commands.h"
#include "os/system.h"

namespace gpuyard::cli {
namespace {

const std::map<std::string, std::string_view>& scripts() {
  static const std::map<std::string, std::string_view> by_shell = {
      {"bash", R"(_gpuyard() {
  mapfile -t COMPREPLY < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null |
    while IFS= read -r offer; do printf '%q\n' "$offer"; done)
}
complete -o default -F _gpuyard gpuyard
)"},
      {"zsh", R"zsh(_gpuyard() {
  local -a offers
  offers=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#offers )); then compadd -a offers; else _files; fi
}
compdef _gpuyard gpuyard
)zsh"},
      {"fish", R"(function __gpuyard_offers
  set -l words (commandline -opc)
  set -l typed (commandline -ct)
  $words[1] __complete $words[2..-1] "$typed" 2>/dev/null
end
complete -c gpuyard -a '(__gpuyard_offers)'
)"},
  };
  return by_shell;
}

std::vector<std::string> shells() {
  std::vector<std::string> names;
  for (const auto& [name, _] : scripts()) names.push_back(name);
  return names;
}

Result<int> completion(const os::Arguments& arguments) {
  const auto script = scripts().find(arguments.operands[0]);
  if (script == scripts().end()) {
    return invalid("{} is not one of {}", quoted(arguments.operands[0]), joined(shells(), ", "));
  }
  os::print(script->second);
  return 0;
}

}  // namespace

Commands completion_commands() {
  return {{.name = "completion",
           .summary = "Print a shell's completion: source <(gpuyard completion bash)",
           .operands = "SHELL",
           .min_operands = 1,
           .max_operands = 1,
           .run = completion,
           .complete = shells}};
}

}  // namespace gpuyard::cli
