// A model's files, in a folder or on a hub.
#pragma once

#include <map>
#include <string>

#include "sizing/facts.h"

namespace gpuyard::sizing {

inline constexpr std::size_t most_files = 20'000;

class Repository {
 public:
  virtual ~Repository() = default;
  // Exactly these bytes, which lie within the file.
  virtual Result<std::string> read(const std::string& file, std::int64_t offset,
                                   std::int64_t size) = 0;

  std::map<std::string, std::int64_t> files;  // their sizes, by path
  bool remote = false;                        // each reading is a request
};

// Names the file in a failure.
template <class T>
Result<T> in_file(const std::string& file, Result<T> result) {
  if (!result && result.error().file.empty()) result.error().file = file;
  return result;
}

// For the first bytes of a file that is not what its name says.
Failure not_a_model(std::string_view start, std::string_view kind);

// `pick` is a HubName's. `wanted` decides where there are files of both formats.
Result<Facts> facts_of(Repository& repository, const std::string& pick,
                       std::optional<Format> wanted);

// Of a GGUF file or a folder. Here Facts::file is an absolute path. Fault::not_found if there is
// nothing at `path`.
Result<Facts> facts_at(const std::string& path, const std::string& pick,
                       std::optional<Format> wanted);

}  // namespace gpuyard::sizing
