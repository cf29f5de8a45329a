#include "control/nodes.h"

#include <algorithm>

#include "base/text.h"
#include "control/attempts.h"
#include "control/jobs.h"

namespace gpuyard::control {
namespace {

void start_loss_timer(State& state, NodeId id, Time silent_since) {
  stop_loss_timer(state, id);
  Tenancy& tenancy = state.tenancies.at(id);
  if (tenancy.attempts.empty()) return;
  tenancy.lost_at = silent_since + silence_that_loses;
  state.losses.emplace(*tenancy.lost_at, id);
}

}  // namespace

Result<NodeId> node_named(const State& state, std::string_view name) {
  if (const auto found = state.node_ids.find(name); found != state.node_ids.end()) {
    return found->second;
  }
  return fail(Fault::not_found, "no node {}{}", quoted(name),
              did_you_mean(name, keys_of(state.node_ids)));
}

const Node* node_with_key(const State& state, std::string_view key_fingerprint) {
  for (const auto& [_, host] : state.hosts) {
    if (host.node.key_fingerprint == key_fingerprint) return &host.node;
  }
  return nullptr;
}

void insert_node(State& state, Node node) {
  const NodeId id = node.id;
  state.node_ids.emplace(node.name, id);
  state.tenancies[id].heard_as_stored = node.last_heard;
  state.hosts.emplace(id, std::move(node));
}

Result<NodeId> join_node(State& state, Node node) {
  TRY(in_field("name", check_name(node.name)));
  TRY(in_field("cluster", state.config->get(Kind::cluster, node.cluster)));
  if (state.node_ids.contains(node.name)) {
    return fail(Fault::conflict,
                "the pool already has a node called {}; give this one another name, or remove "
                "that one with `gpuyard node remove`",
                quoted(node.name));
  }
  const NodeId id = node.id = {++state.counters.node};
  state.changes.counters = state.counters;
  insert_node(state, std::move(node));
  state.changed_nodes.insert(id);
  return id;
}

void drain_node(State& state, NodeId id, const Drain& drain, bool evict, Time now) {
  Node& node = state.hosts.at(id).node;
  node.drain = drain;
  state.changed_nodes.insert(id);
  state.queue.node_changed(id);
  if (!evict) return;
  for (const AttemptId& attempt : state.tenancies.at(id).attempts) {
    Job& job = state.jobs.at(attempt.job);
    if (!job.spec().requeue) continue;
    stop_attempt(state, job, Outcome::evicted, text("evicted to drain {}", node.name), now);
  }
}

void resume_node(State& state, NodeId id) {
  state.hosts.at(id).node.drain.reset();
  state.changed_nodes.insert(id);
  state.queue.node_changed(id);
}

Status remove_node(State& state, NodeId id, bool force, Time now) {
  sched::Host& host = state.hosts.at(id);
  const std::set<AttemptId>& attempts = state.tenancies.at(id).attempts;
  if (!attempts.empty() && !force) {
    return fail(Fault::conflict, "{} is running {}; drain it first, or use --force", host.node.name,
                counted(std::ssize(attempts), "job"));
  }
  if (host.presence != sched::Presence::offline) host.node.last_heard = now;
  for (const AttemptId& attempt : attempts)
    state.changes.orders.push_back({id, StopOrder{attempt}});
  state.changes.orders.push_back({id, DismissOrder{}});
  lose_node(state, id, text("{} was removed from the pool", host.node.name), now);
  release_awaiting(state, id);

  state.changes.removed_nodes.push_back(host.node);
  state.node_ids.erase(host.node.name);
  state.tenancies.erase(id);
  state.hosts.erase(id);
  return {};
}

void on_disconnected(State& state, NodeId id, Time now) {
  const auto found = state.hosts.find(id);
  if (found == state.hosts.end() || found->second.presence == sched::Presence::offline) return;
  sched::Host& host = found->second;
  host.presence = sched::Presence::offline;
  state.changed_nodes.insert(id);
  start_loss_timer(state, id, std::max(host.node.last_heard.value_or(now), state.listening_since));
}

void restart_timers(State& state, Time now) {
  state.listening_since = now;
  for (const auto& [id, host] : state.hosts) {
    if (host.presence == sched::Presence::offline) start_loss_timer(state, id, now);
  }
}

void stop_loss_timer(State& state, NodeId id) {
  if (const auto at = std::exchange(state.tenancies.at(id).lost_at, {})) {
    state.losses.erase({*at, id});
  }
}

void lose_node(State& state, NodeId id, const std::string& reason, Time now) {
  stop_loss_timer(state, id);
  const AttemptEnd end{.at = state.hosts.at(id).node.last_heard.value_or(now),
                       .how = Ending::vanished,
                       .detail = reason};
  for (const AttemptId& attempt : std::set(state.tenancies.at(id).attempts)) {
    end_attempt(state, state.jobs.at(attempt.job), end, now, /*may_still_run=*/true);
  }
}

void release_awaiting(State& state, NodeId id) {
  for (const JobId& waiting : std::exchange(state.tenancies.at(id).awaiting, {})) {
    Job& job = state.jobs.at(waiting);
    job.awaits_node.reset();
    state.changed_jobs.insert(waiting);
    offer(state, job);
  }
}

}  // namespace gpuyard::control
