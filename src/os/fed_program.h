// Running a program on input that must show neither in its arguments nor on a disk.
#pragma once

#include <atomic>
#include <string_view>

#include "os/subprocess.h"

namespace gpuyard::os {

// As run_program, with `input` as its stdin. It is also killed once another thread sets `abandon`.
Result<ProgramOutput> run_program_on(std::string_view input, const std::vector<std::string>& argv,
                                     ProgramLimits limits, const std::atomic<bool>& abandon);

}  // namespace gpuyard::os
