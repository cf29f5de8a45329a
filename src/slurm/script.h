// A batch script, and its #SBATCH lines.
#pragma once

#include "slurm/options.h"

namespace gpuyard::slurm {

struct Script {
  std::string text;  // as it can run, even if it was saved on Windows
  std::vector<Option> options;
  // Lines that look like directives and that Slurm takes for comments, since they are indented or
  // come after a command.
  std::vector<int> passed_over;
};

// The directives of PBS and LSF, which sbatch would translate, come as options that are not known.
Result<Script> read_script(std::string_view bytes);

}  // namespace gpuyard::slurm
