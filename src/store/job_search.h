// Finding stored jobs from the newest back, without reading those that are not wanted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.h"
#include "store/database.h"

namespace gpuyard::store {

struct JobSearch {
  const User* viewer = nullptr;  // only this user's and this user's teams'; null for everyone's
  std::optional<std::string> team;
  std::optional<std::string> user;
  std::optional<std::string> name;  // a part of it
  std::optional<JobState> state;
  std::optional<SubmissionId> array;  // only its elements
  bool finished_too = false;
  std::optional<JobId> before;
  std::int64_t limit = 0;
};

Result<std::vector<Job>> newest_jobs(Database& database, const JobSearch& search);

}  // namespace gpuyard::store
