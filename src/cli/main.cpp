#include "cli/commands.h"

int main(int argc, char** argv) {
  return gpuyard::os::run_command_line(gpuyard::cli::all_commands(), argc, argv);
}
