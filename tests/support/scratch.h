// A folder that lasts as long as a test.
#pragma once

#include <cstdlib>

#include "os/file.h"

namespace gpuyard {

class ScratchFolder {
 public:
  ScratchFolder() { INVARIANT(mkdtemp(path_.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { (void)os::remove_tree(path_); }

  std::string operator/(std::string_view name) const { return text("{}/{}", path_, name); }

 private:
  std::string path_ = "/tmp/gpuyard-test-XXXXXX";
};

}  // namespace gpuyard
