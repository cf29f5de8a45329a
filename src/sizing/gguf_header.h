// The header of one GGUF file, read within bounds.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sizing/repository.h"

namespace gpuyard::sizing {

struct GgufHeader {
  // Whole numbers and truth values. A short list of them is kept too, as it may have one for each
  // layer.
  std::map<std::string, std::vector<std::int64_t>> numbers;
  std::string architecture;
  std::int64_t vocabulary = 0;
  std::map<std::string, std::int64_t> bytes_by_type;  // of the tensors whose types are known
};

// It fails if the file ends before its last tensor does.
Result<GgufHeader> read_gguf_header(Repository& repository, const std::string& file);

}  // namespace gpuyard::sizing
