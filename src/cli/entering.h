// What the commands that go into a job share: starting one for a person, and waiting for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/session.h"
#include "os/command_line.h"
#include "reports/job_records.h"

namespace gpuyard::cli {

os::Flag rank_flag();
Result<int> rank_of(const os::Arguments& arguments);

// TERM and its like, which a job in an image does not inherit.
Environment terminal_variables();

// A job's flags, without those that make no sense for one that a person uses.
std::vector<os::Flag> interactive_job_flags();
// From those flags. Unless they say otherwise, it neither borrows nor runs again.
Result<JobSpec> interactive_spec(const os::Arguments& arguments,
                                 const std::vector<std::string>& program, const char* name);

// Submits the job and, unless told to `--detach`, waits for it to run or end. An interrupt
// meanwhile cancels it. Gives nothing if it has printed all that was asked for: the job's id, or
// what --dry-run would do.
Result<std::optional<reports::JobRecord>> start_interactive(Session& session,
                                                            const os::Arguments& arguments,
                                                            JobSpec spec);

// A new job that could not be entered may have been too quick for us. Gives it if so, else `error`.
Result<reports::JobRecord> unless_it_ends_soon(Session& session, const JobId& job, Error error);
// For a job that has ended unseen. Gives the status to exit with.
Result<int> conclude_with_output(Session& session, const reports::JobRecord& job);

// The job, once the caller can open streams to that member. One that is starting is waited for, and
// with `patient` one that is queued too.
Result<reports::JobRecord> await_entrance(Session& session, const std::string& job, int rank,
                                          bool patient = false);

}  // namespace gpuyard::cli
