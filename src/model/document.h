// One document of a user's file, which remembers where it was written.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "model/job_spec.h"
#include "model/settings.h"
#include "model/simulation.h"

namespace gpuyard {

struct Origin {
  std::string file;
  int line = 0;
  std::map<std::string, int, std::less<>> field_lines;  // by path, where they differ from `line`

  // Adds the file, and the line of the failure's field or of its nearest ancestor.
  Failure locate(Failure failure) const;

  template <class T>
  Result<T> locate(Result<T> result) const {
    if (result) return result;
    return locate(Failure(std::move(result.error())));
  }
};

struct Document {
  std::variant<Setting, JobSpec, NodeSpec, Event> body;
  Origin origin;
};

// All that can be checked of a setting without a pool.
Status check(const Setting& setting);

}  // namespace gpuyard
