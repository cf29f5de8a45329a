// Commands and their flags as tables, from which parsing, help and shell completion all follow.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpuyard::os {

struct Flag {
  std::string name;   // without dashes
  std::string value;  // its placeholder in the help; empty for a switch, which also takes =false
  std::string help;
  char letter = 0;
  std::vector<std::string> choices;  // offered by completion
};

struct Arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> flags;  // each value given, in order
  std::vector<std::string> operands;
  std::vector<std::string> after_dashes;  // all that follows "--"

  bool on(std::string_view flag) const;
  std::optional<std::string> value(std::string_view flag) const;  // the last one given
  std::vector<std::string> values(std::string_view flag) const;

  // The flag's value through a parser such as parse_size; errors name the flag.
  template <class Parse, class T = typename std::invoke_result_t<Parse, std::string>::value_type>
  Result<std::optional<T>> parsed(std::string_view flag, Parse parse) const {
    const auto given = value(flag);
    if (!given) return std::nullopt;
    return TRY(in_field(text("--{}", flag), parse(*given)));
  }
};

struct Command {
  std::string name;  // one word, or two as in "node drain"
  std::string summary;
  std::string operands;  // as the help shows them, such as "JOB..."
  int min_operands = 0;
  int max_operands = 0;        // -1 for any number
  bool takes_program = false;  // whether "-- CMD..." may follow
  std::function<std::vector<Flag>()> flags;
  // Returns the exit status. An error is printed, and exits 2 if Fault::invalid, else
  // `failure_status`.
  std::function<Result<int>(const Arguments&)> run;
  std::function<std::vector<std::string>()> complete;  // offers for the operands
  std::string helper;  // instead of all the above: the program beside this one that has the command
  std::string group;   // its heading in the list of commands
  int failure_status = 1;
};

// The whole of a `main`. Also answers --help, --version and "__complete WORD...", which prints
// what the last word could become.
int run_command_line(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace gpuyard::os
