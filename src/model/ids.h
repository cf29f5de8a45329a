// The names of nodes, jobs and attempts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/id.h"

namespace gpuyard {

using NodeId = Id<struct NodeTag>;
using SubmissionId = Id<struct SubmissionTag>;

// "17", or "17_3" for an element of an array. As a reference, "17" stands for all of its elements.
struct JobId {
  SubmissionId submission;
  std::optional<int> index;

  auto operator<=>(const JobId&) const = default;
  bool covers(const JobId& job) const {
    return submission == job.submission && (!index || index == job.index);
  }
};

// "17.2": the second attempt of job 17.
struct AttemptId {
  JobId job;
  int number = 1;

  auto operator<=>(const AttemptId&) const = default;
};

std::string to_text(const JobId& id);
std::string to_text(const AttemptId& id);
std::optional<JobId> parse_job_id(std::string_view input);  // also reads "17[3]"
std::optional<AttemptId> parse_attempt_id(std::string_view input);

}  // namespace gpuyard
