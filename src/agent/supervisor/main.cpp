// gpuyard-supervisor RECORD: the agent starts one for each attempt, and hands it the locked record.
#include <fcntl.h>

#include "agent/supervisor/supervisor.h"
#include "os/spawn.h"
#include "os/system.h"

int main(int argc, char** argv) {
  using namespace gpuyard;
  if (argc != 2 || fcntl(os::handed_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
    os::tell("gpuyard-supervisor is started by the agent; see `gpuyard agent --help`");
    return 2;
  }
  const agent::AttemptRecord record(os::Fd(os::handed_descriptor), argv[1]);
  return agent::supervise(record) ? 0 : 1;
}
