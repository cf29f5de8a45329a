#include "control/launch.h"

namespace gpuyard::control {

Launch launch_of(const Config& config, const Job& job, const Attempt& attempt) {
  const JobSpec& spec = job.spec();
  const Member& member = attempt.granted.front();

  Environment env;
  if (!untrusted(config.clusters.at(attempt.cluster).supply)) env = spec.caller.env;
  env.erase("GPUYARD_ARRAY_INDEX");  // of the job that submitted this one
  for (const auto& [name, value] : spec.env) env[name] = value;
  env["GPUYARD_JOB_ID"] = to_text(job.id);
  env["GPUYARD_ATTEMPT"] = std::to_string(attempt.id.number);
  env["GPUYARD_GPUS_PER_NODE"] = std::to_string(member.devices.size());
  if (job.id.index) env["GPUYARD_ARRAY_INDEX"] = std::to_string(*job.id.index);

  Launch launch{.attempt = attempt.id,
                .argv = spec.command ? argv_of(*spec.command) : std::vector<std::string>(),
                .env = std::move(env),
                .workdir = spec.workdir,
                .umask = spec.caller.umask,
                .unix_account = job.submission->unix_account,
                .user_number = job.submission->user_number,
                .cpus = member.cpus,
                .memory = member.memory,
                .time_limit = spec.time,
                .grace = *spec.grace,
                // Users who share a folder each need one of their own. With the time in it, a job
                // of another pool that had the same id is never resumed by mistake.
                .checkpoint_dir = text(".gpuyard-checkpoints-{}/{}-{}", job.submission->user_number,
                                       job.id, unix_seconds(job.submission->submitted)),
                .checkpoint = spec.checkpoint};
  for (const Holding& card : member.devices) launch.devices.push_back(card.uuid);
  return launch;
}

}  // namespace gpuyard::control
