// ps, show and why.
#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace gpuyard::cli {
namespace {

std::string span_text(std::optional<std::int64_t> seconds) {
  return seconds ? rough_duration(std::chrono::seconds(*seconds)) : "-";
}

std::string lines_text(const std::vector<reports::JobLine>& jobs) {
  Table table({"ID", "NAME", "USER", "TEAM", "STATE", "GPUS", "NODE", "TIME", "COST", "REASON"});
  for (const reports::JobLine& job : jobs) {
    table.add({to_text(job.id), job.name, job.user, job.team, std::string(to_text(job.state)),
               job.gpus.value_or("-"), job.node.value_or("-"), span_text(job.seconds),
               cell(job.cost), job.reason.value_or("")});
  }
  return table.render();
}

Result<int> ps(const os::Arguments& arguments) {
  return print_list<reports::JobLine>(
      arguments, api_path({arguments.on("json") ? "jobs" : "job-lines"}),
      query_of(arguments, {"all", "team", "user", "state"}), lines_text);
}

std::string attempts_text(const std::vector<reports::AttemptRecord>& attempts) {
  Table table(
      {"ATTEMPT", "NODE", "GPUS", "CPUS", "RAM", "START", "TIME", "COST", "OUTCOME", "DETAIL"});
  for (const reports::AttemptRecord& attempt : attempts) {
    const Member& member = attempt.placement.at(0);
    table.add({cell(attempt.number), member.node,
               member.devices.empty() ? "-" : reports::cards_text(member), cell(member.cpus),
               rough_size(member.memory), moment(attempt.began), span_text(attempt.charged_seconds),
               cell(attempt.cost), attempt.outcome ? cell(attempt.outcome) : cell(attempt.phase),
               attempt.detail.value_or("")});
  }
  return table.render();
}

std::string job_text(const reports::JobRecord& job) {
  Table table;
  table.add({"Job", text("{} ({})", job.id, job.name)});
  table.add({"State", cell(job.state)});
  if (job.reason) table.add({"Reason", *job.reason});
  if (!job.elements.empty()) table.add({"Elements", counts_text(job.elements)});
  table.add({"User", text("{}, in team {}", job.user, job.team)});
  table.add({"Command", cell(job.command)});
  table.add({"Folder", cell(job.workdir)});
  table.add({"GPUs", cell(job.gpus)});
  if (job.time) table.add({"Time limit", duration_text(*job.time)});
  if (!job.after.empty()) table.add({"After", joined(job.after, ", ")});
  table.add({"Submitted", moment(from_unix_seconds(job.submitted))});
  if (job.finished) table.add({"Finished", moment(from_unix_seconds(*job.finished))});
  if (job.exit_code) table.add({"Exit code", cell(job.exit_code)});
  table.add({"Cost", cell(job.cost)});
  return table.render() + (job.attempts.empty() ? "" : "\n" + attempts_text(job.attempts));
}

Result<int> show(const os::Arguments& arguments) {
  const std::string json = TRY(TRY(Session::open()).get(api_path({"jobs", arguments.operands[0]})));
  return print_record<reports::JobRecord>(arguments, json, job_text);
}

Result<int> why(const os::Arguments& arguments) {
  const std::string json =
      TRY(TRY(Session::open()).get(api_path({"jobs", arguments.operands[0], "why"})));
  return print_record<api::Why>(arguments, json, why_text);
}

std::vector<os::Flag> ps_flags() {
  constexpr auto states = names_of(JobState{});
  return {{"all", "", "finished jobs too", 'a'},
          {"team", "NAME", "only this team's"},
          {"user", "NAME", "only this user's"},
          {"state", "STATE", "only those in this state", 0, {states.begin(), states.end()}},
          json_flag()};
}

}  // namespace

Commands job_commands() {
  return {
      {.name = "ps",
       .summary = "List the jobs that have not finished.",
       .flags = ps_flags,
       .run = ps},
      {.name = "show",
       .summary = "Show a job, with its attempts and its cost.",
       .operands = "JOB",
       .min_operands = 1,
       .max_operands = 1,
       .flags = only_json_flag,
       .run = show,
       .complete = job_ids},
      {.name = "why",
       .summary = "Say why a job waits, or where it was placed.",
       .operands = "JOB",
       .min_operands = 1,
       .max_operands = 1,
       .flags = only_json_flag,
       .run = why,
       .complete = job_ids},
  };
}

}  // namespace gpuyard::cli
