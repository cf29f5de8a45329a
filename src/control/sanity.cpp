#include "control/sanity.h"

#include "control/jobs.h"

namespace gpuyard::control {
namespace {

Status check_job(const State& state, const Job& job, Time now) {
  const bool queued = job.state == JobState::queued;
  if (finished(job.state) || queued == (job.current() != nullptr)) {
    return fail(Fault::internal, "job {} is {}, which its attempts contradict", job.id, job.state);
  }
  const bool held = job.not_before || job.awaits_node || awaited_dependency(state, job);
  if (state.queue.contains(job.id) != (queued && !held)) {
    return fail(Fault::internal, "job {} is wrongly in or out of the queue", job.id);
  }
  if (queued && !held && sched::place(state.view(now), sched::demand_of(*job.submission))) {
    return fail(Fault::internal, "job {} waits although it fits", job.id);
  }
  return {};
}

}  // namespace

Status check_sanity(const State& state, Time now) {
  struct Held {
    std::set<AttemptId> attempts;
    std::map<std::string, AttemptId> cards;
    Cpus cpus;
    Bytes memory;
  };
  std::map<NodeId, Held> held;
  for (const auto& [_, job] : state.jobs) {
    TRY(check_job(state, job, now));
    const Attempt* attempt = job.current();
    if (attempt == nullptr) continue;
    for (const Member& member : attempt->granted) {
      Held& here = held[member.node_id];
      here.attempts.insert(attempt->id);
      here.cpus += member.cpus;
      here.memory += member.memory;
      for (const Holding& card : member.devices) {
        if (here.cards.emplace(card.uuid, attempt->id).second) continue;
        return fail(Fault::internal, "card {} is given out twice", card.uuid);
      }
    }
  }
  for (const auto& [id, host] : state.hosts) {
    const Held& here = held[id];
    const Tenancy& tenancy = state.tenancies.at(id);
    if (here.attempts != tenancy.attempts || here.cards != host.holders() ||
        here.cpus + host.free_cpus() != host.node.inventory.cpus ||
        here.memory + host.free_memory() != host.node.inventory.memory) {
      return fail(Fault::internal, "{} and its attempts disagree", host.node.name);
    }
    const bool silent = host.presence == sched::Presence::offline && !here.attempts.empty();
    if (silent != tenancy.lost_at.has_value()) {
      return fail(Fault::internal, "{} has the wrong loss timer", host.node.name);
    }
  }
  if (held.size() != state.hosts.size()) return fail(Fault::internal, "an attempt has no node");
  return {};
}

}  // namespace gpuyard::control
