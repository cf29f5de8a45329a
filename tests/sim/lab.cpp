#include "sim/lab.h"

#include "base/text.h"
#include "codec/documents.h"
#include "codec/machines.h"
#include "control/advance.h"
#include "control/apply.h"
#include "control/jobs.h"
#include "control/nodes.h"
#include "control/sanity.h"
#include "sim/scenario.h"

namespace gpuyard::sim {
namespace {

// Far more than any test needs, unless the pool never comes to rest.
constexpr int max_exchanges = 200;
constexpr int max_moments = 20'000;

Result<std::vector<Document>> document(Lab::Text kind, Lab::Text name, Lab::Text fields) {
  const std::string named = name.empty() ? "" : text("name: {}, ", name);
  return codec::read_documents("lab", text("{{kind: {}, {}{}}}", kind, named, fields));
}

std::string moment(std::optional<Time> at) {
  return at ? duration_text(at->time_since_epoch()) : "";
}

}  // namespace

Lab::Lab() : state(codec::builtin_catalog(), store) {}

Result<std::vector<std::string>> Lab::try_apply(Text kind, Text name, Text fields) {
  const auto documents = TRY(document(kind, name, fields));
  const control::ApplyPlan plan = TRY(control::plan_apply(state, user, documents, now));
  control::carry_out(state, plan, now);
  TRY(join(documents));
  for (const control::Admission& admitted : plan.jobs) {
    const Submission& made = *admitted.submission;
    ids_[std::string(name)] = {made.id};
    for (const JobId& id : control::covered_by(state, {made.id})) {
      workload_[id] = work_of(made.spec, made.spec.sim.value_or(JobScript{}));
      ids_[name_of(state.jobs.at(id))] = id;
    }
  }
  settle();
  return plan.warnings;
}

std::string Lab::apply(Text kind, Text name, Text fields) {
  return joined(must(try_apply(kind, name, fields)), "\n");
}

Status Lab::try_submit(Text name, Text fields, Text runs) {
  TRY(try_apply("Job", name, text("{}, sim: {{runs: {}}}", fields, runs)));
  return {};
}

void Lab::submit(Text name, Text fields, Text runs) {
  must(try_submit(name, fields, runs));
}

void Lab::cancel(Text name) {
  control::cancel(state, id(name), "cancelled", now);
  settle();
}

Status Lab::join(const std::vector<Document>& documents) {
  for (const SimulatedNode& node : TRY(simulated_nodes(documents, *state.config))) {
    const NodeId id = TRY(control::join_node(state, {.name = node.name, .cluster = node.cluster}));
    const Site& site = sites_.emplace(id, Site{Machine(node.inventory, workload_)}).first->second;
    control::on_connected(state, id, site.machine.account(), now);
  }
  return {};
}

void Lab::cut_off(Text node) {
  const NodeId id = must(control::node_named(state, node));
  control::on_heartbeat(state, id, sites_.at(id).machine.account(), now);
  sites_.at(id).connected = false;
  control::on_disconnected(state, id, now);
  settle();
}

void Lab::reconnect(Text node) {
  const NodeId id = must(control::node_named(state, node));
  sites_.at(id).connected = true;
  control::on_connected(state, id, sites_.at(id).machine.account(), now);
  settle();
}

void Lab::restart_server() {
  state = control::restore(store.load(), codec::builtin_catalog(), store, now);
  settle();
  for (const auto& [id, site] : sites_) {
    if (site.connected) control::on_connected(state, id, site.machine.account(), now);
  }
  settle();
}

void Lab::heartbeat(Text node, std::optional<BurnIn> burn_in) {
  const NodeId id = host(node).node.id;
  control::Account account = sites_.at(id).machine.account();
  account.burn_in = std::move(burn_in);
  control::on_heartbeat(state, id, std::move(account), now);
  settle();
}

const sched::Host& Lab::host(Text node) const {
  return state.hosts().at(must(control::node_named(state, node)));
}

void Lab::hear(NodeId node, const std::vector<AttemptReport>& reports) {
  if (!sites_.at(node).connected) return;
  for (const AttemptReport& report : reports) control::on_report(state, node, report, now);
}

void Lab::settle() {
  for (int exchange = 0; exchange < max_exchanges; ++exchange) {
    for (auto& [id, site] : sites_) hear(id, site.machine.run_until(now));
    control::advance(state, now);
    must(control::check_sanity(state, now));
    const control::Changes changes = control::take_changes(state);
    store.commit(changes);
    for (const auto& made : changes.submissions) {
      if (made->service) workload_[{made->id}] = {JobScript{.runs = RunTime{}}};
    }
    if (on_commit) on_commit(changes);
    if (changes.orders.empty()) return;
    for (const control::Order& order : changes.orders) {
      if (const auto* launch = std::get_if<Launch>(&order.what)) {
        launches.push_back(*launch);
        if (state.scheduler.yard().tenants.contains(launch->attempt.job))
          set_pace(state, *launch, workload_);
      } else {
        orders.push_back(order);
      }
      Site& site = sites_.at(order.node);
      if (site.connected) hear(order.node, site.machine.obey(order, now));
    }
  }
  throw std::runtime_error("orders and reports go back and forth for ever");
}

std::optional<Time> Lab::next_moment() const {
  std::optional<Time> next = control::next_deadline(state);
  for (const auto& [_, site] : sites_) {
    if (const auto end = site.machine.next_end()) next = std::min(next.value_or(*end), *end);
  }
  return next;
}

void Lab::run_through(Time limit) {
  for (int moments = 0; moments < max_moments; ++moments) {
    const auto next = next_moment();
    if (!next || *next > limit) return;
    if (*next <= now) throw std::runtime_error("the next deadline has already passed");
    now = *next;
    settle();
  }
  throw std::runtime_error("the pool never comes to rest");
}

void Lab::run(Duration time) {
  const Time end = now + time;
  run_through(end);
  now = end;
}

void Lab::run_until_nothing_happens() {
  run_through(Time::max());
}

JobId Lab::id(Text name) const {
  return ids_.at(std::string(name));
}

std::string Lab::story(Text name) const {
  std::vector<std::string> told;
  for (const Attempt& attempt : job(name).attempts) {
    std::set<std::string> nodes;
    for (const Member& member : attempt.granted) nodes.insert(member.node);
    told.push_back(
        text("{} {}-{}", joined(nodes, "+"), moment(attempt.start), moment(attempt.end)));
    if (attempt.outcome) told.back() += text(" {}", *attempt.outcome);
  }
  return joined(told, ", ");
}

std::string Lab::cards(Text name) const {
  if (job(name).attempts.empty()) return "";
  std::set<std::string> members;
  for (const Member& member : job(name).attempts.back().granted) {
    std::string held = member.node + ":";
    for (const Holding& card : member.devices) held += text(" {}", card.index);
    members.insert(held);
  }
  return joined(members, ", ");
}

int Lab::running(Text team, Text of_user) const {
  int count = 0;
  for (const auto& [_, one] : store.jobs()) {
    count += int{one.state == JobState::running && one.submission->team() == team &&
                 (of_user.empty() || one.submission->user == of_user)};
  }
  return count;
}

std::string Lab::why(Text name) const {
  return control::Reasons(state, now).of(job(name)).value_or("");
}

control::Prospect Lab::prospect(Text name) const {
  return control::prospect_of(state, job(name), now).value();
}

}  // namespace gpuyard::sim
