#include "server/commands.h"

int main(int argc, char** argv) {
  using namespace gpuyard;
  return os::run_command_line(
      {server::up_command(), server::server_command(), server::sim_command()}, argc, argv);
}
