// Single files out of a pack of outputs, for those who have no `gpuyard fetch`.
#pragma once

#include <string>
#include <vector>

#include "api/followers.h"
#include "codec/type.h"
#include "transfer/output_depot.h"

namespace gpuyard::api {

struct OutputFile {
  std::string path;
  std::int64_t size = 0;
  std::int64_t offset = 0;  // in the pack
};

// Without folders and links.
Result<std::vector<OutputFile>> files_in(const transfer::OutputDepot& depot,
                                         const transfer::PackId& pack);
Followers::Source contents_of(const transfer::OutputDepot& depot, const transfer::PackId& pack,
                              const OutputFile& file);

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<api::OutputFile>);

}  // namespace gpuyard::codec
