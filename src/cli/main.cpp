#include <fcntl.h>
#include <unistd.h>

#include "cli/commands.h"

namespace {

// Else a socket or a file would take a closed stream's number, and be printed into.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace

int main(int argc, char** argv) {
  fill_closed_streams();
  return gpuyard::os::run_command_line(gpuyard::cli::all_commands(), argc, argv);
}
