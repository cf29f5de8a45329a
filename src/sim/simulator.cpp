#include "sim/simulator.h"

#include <algorithm>
#include <deque>
#include <set>

#include "control/advance.h"
#include "control/apply.h"
#include "control/jobs.h"
#include "control/nodes.h"
#include "control/services.h"
#include "control/settings.h"
#include "sim/machine.h"
#include "sim/memory_store.h"
#include "sim/scenario.h"

namespace gpuyard::sim {
namespace {

// How long a connection takes to notice that its peer is gone.
constexpr Duration noticed_after = 30s;

class Simulator {
 public:
  Simulator(const Scenario& scenario, const Catalog& builtin)
      : scenario_(scenario), state_(builtin, store_) {}

  Result<SimOutcome> run(std::optional<Duration> until) {
    TRY(set_up());
    const Time limit = until ? Time(*until) : Time::max();
    for (std::optional<Time> next = now_; next && *next <= limit; next = next_moment()) {
      now_ = *next;
      wake_machines();
      while (next_event_ < scenario_.events.size() &&
             Time(scenario_.events[next_event_].event.at) <= now_) {
        happen(scenario_.events[next_event_++].event);
      }
      settle();
      TRY(submit_due());
    }
    if (until && (next_moment() || !state_.jobs.empty())) now_ = limit;
    return outcome_of(state_, store_.jobs(), workload_, now_);
  }

 private:
  struct Site {
    Machine machine;
    bool up = true;
    std::optional<Time> wakes;  // for an attempt's end or, while it is down, to be missed
  };

  Status set_up() {
    const auto is_a_service = [](const Document& one) {
      return kind_of(std::get<Setting>(one.body)) == Kind::service;
    };
    if (std::ranges::any_of(scenario_.settings, is_a_service))
      control::put_settings(state_, {admin_}, now_);  // as whom its replicas run
    control::carry_out(state_, TRY(control::plan_apply(state_, admin_, scenario_.settings, now_)),
                       now_);
    for (const auto& [name, cluster, inventory, origin] : scenario_.nodes) {
      const NodeId id =
          TRY(origin->locate(control::join_node(state_, {.name = name, .cluster = cluster})));
      const Site& site = sites_.emplace(id, Site{Machine(inventory, workload_)}).first->second;
      control::on_connected(state_, id, site.machine.account(), now_);
    }
    return {};
  }

  std::optional<Time> next_moment() const {
    std::optional<Time> next = control::next_deadline(state_);
    const auto consider = [&](Time at) { next = std::min(next.value_or(at), at); };
    if (!wakeups_.empty()) consider(wakeups_.begin()->first);
    if (next_event_ < scenario_.events.size())
      consider(Time(scenario_.events[next_event_].event.at));
    if (next_arrival_ < scenario_.arrivals.size())
      consider(Time(scenario_.arrivals[next_arrival_].at));
    return next;
  }

  void wake_at(NodeId id, std::optional<Time> at) {
    if (const auto before = std::exchange(sites_.at(id).wakes, at)) wakeups_.erase({*before, id});
    if (at) wakeups_.emplace(*at, id);
  }

  void hear(NodeId id, const std::vector<AttemptReport>& reports) {
    for (const AttemptReport& report : reports) control::on_report(state_, id, report, now_);
    wake_at(id, sites_.at(id).machine.next_end());
  }

  void wake_machines() {
    while (!wakeups_.empty() && wakeups_.begin()->first <= now_) {
      const NodeId id = wakeups_.begin()->second;
      Site& site = sites_.at(id);
      if (!site.up) control::on_disconnected(state_, id, now_);
      hear(id, site.machine.run_until(now_));
      if (site.machine.downloads().take_news())
        control::on_heartbeat(state_, id, site.machine.account(), now_);
    }
  }

  void change_card(const Event& event) {
    const auto [node, index] = *card_named(event.card_up ? *event.card_up : *event.card_down);
    const NodeId id = state_.node_ids().at(node);
    Site& site = sites_.at(id);
    Device& card = site.machine.cards().at(index);
    card.findings.clear();
    card.health = Health::ok;
    if (event.card_down) note(card, {Symptom::reported, Health::failed, "has failed"});
    if (site.up) control::on_heartbeat(state_, id, site.machine.account(), now_);
  }

  void happen(const Event& event) {
    if (event.cancel) {
      for (const JobId& id : named_[*event.cancel]) control::cancel(state_, id, "cancelled", now_);
      return;
    }
    if (event.card_down || event.card_up) return change_card(event);
    const NodeId id = state_.node_ids().at(event.node_up ? *event.node_up : *event.node_down);
    Site& site = sites_.at(id);
    if (std::exchange(site.up, event.node_up.has_value()) == event.node_up.has_value()) return;
    if (site.up) {
      wake_at(id, std::nullopt);
      control::on_connected(state_, id, site.machine.account(), now_);
      return;
    }
    control::on_heartbeat(state_, id, site.machine.account(), now_);  // its last sign of life
    site.machine.crash(now_);
    if (now_ == Time{}) control::on_disconnected(state_, id, now_);
    if (now_ != Time{}) wake_at(id, now_ + noticed_after);
  }

  // A replica runs for ever, answers while its node is up, and gets no requests. True if there was
  // anything to tell.
  bool play_the_gateway(const control::Changes& changes) {
    bool news = false;
    for (const auto& [name, deployment] : changes.deployments) {
      for (const Replica& replica : deployment ? deployment->replicas : std::vector<Replica>()) {
        workload_.try_emplace(replica.job, Work{JobScript{.runs = RunTime{}}});
        const bool healthy = replica.attempt && sites_.at(replica.node).up;
        const bool drained = replica.retired_at.has_value();
        if (healthy == replica.healthy && drained == replica.drained) continue;
        control::on_replica_news(state_, name, {replica.job, healthy, drained}, now_);
        news = true;
      }
    }
    return news;
  }

  // Launching takes no time, so orders and reports go back and forth until all is quiet.
  void settle() {
    for (bool quiet = false; !quiet;) {
      control::advance(state_, now_);
      const control::Changes changes = control::take_changes(state_);
      store_.commit(changes);
      quiet = !play_the_gateway(changes) && changes.orders.empty();
      for (const control::Order& order : changes.orders) {
        if (const auto* launch = std::get_if<Launch>(&order.what))
          set_pace(state_, *launch, workload_);
        Site& site = sites_.at(order.node);
        site.machine.downloads().set_pace(state_, order);
        if (site.up) hear(order.node, site.machine.obey(order, now_));
      }
      wake_machines();
    }
  }

  // In file order, except that a job lets those go first that it is to run after.
  Status submit_due() {
    std::deque<const Arrival*> due;
    for (; next_arrival_ < scenario_.arrivals.size(); ++next_arrival_) {
      if (Time(scenario_.arrivals[next_arrival_].at) > now_) break;
      due.push_back(&scenario_.arrivals[next_arrival_]);
    }
    const auto unknown = [&](const std::string& name) { return named_[name].empty(); };
    for (std::size_t passed_over = 0; !due.empty(); due.pop_front()) {
      if (std::ranges::any_of(due.front()->spec->after, unknown) && ++passed_over <= due.size()) {
        due.push_back(due.front());
        continue;
      }
      passed_over = 0;
      TRY(submit(*due.front()));
      settle();
    }
    return {};
  }

  Status submit(const Arrival& arrival) {
    JobSpec spec = *arrival.spec;
    const std::string name = spec.name.value_or("job");
    spec.name = arrival.element ? text("{}[{}]", name, *arrival.element) : name;
    if (arrival.element) spec.array.reset();
    spec.sim.reset();
    for (const std::string& earlier : std::exchange(spec.after, {})) {
      for (const JobId& id : named_[earlier]) spec.after.push_back(to_text(id));
      if (named_[earlier].empty()) spec.after.push_back(earlier);
    }
    const auto admitted =
        TRY(control::admit(state_, *state_.config, admin_, {{&spec, arrival.origin}}, now_));
    control::enter(state_, admitted, now_);

    const JobId whole{admitted.front().submission->id};
    named_[name].push_back(whole);
    for (const JobId& id : control::covered_by(state_, whole)) {
      workload_[id] = work_of(spec, arrival.spec->sim.value_or(JobScript{}));
      if (arrival.spec->array) named_[name_of(state_.jobs.at(id))].push_back(id);
    }
    return {};
  }

  const Scenario& scenario_;
  const User admin_{.name = "admin", .role = Role::admin};
  MemoryStore store_;
  control::State state_;
  Workload workload_;
  std::map<NodeId, Site> sites_;
  std::set<std::pair<Time, NodeId>> wakeups_;
  std::map<std::string, std::vector<JobId>> named_;
  std::size_t next_event_ = 0;
  std::size_t next_arrival_ = 0;
  Time now_;
};

}  // namespace

Result<SimOutcome> simulate(const std::vector<Document>& documents, const Catalog& builtin,
                            std::optional<Duration> until) {
  const Scenario scenario = TRY(read_scenario(documents, builtin));
  return Simulator(scenario, builtin).run(until);
}

}  // namespace gpuyard::sim
