// Running a program to its end and keeping what it prints, within limits of time and size.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace gpuyard::os {

struct ProgramLimits {
  Duration time = 30s;
  Bytes output = mib(16);  // stdout and stderr together
};

struct ProgramOutput {
  int status = 0;  // as a shell gives it: 128 and the signal's number if a signal ended it
  std::string out;
  std::string err;
};

// Looks for argv[0] on PATH, and gives it an empty stdin. A missing program is Fault::not_found.
// Past a limit it is killed with its process group, and the result is Fault::unavailable.
Result<ProgramOutput> run_program(const std::vector<std::string>& argv, ProgramLimits limits = {});

}  // namespace gpuyard::os
