#include "control/burn_ins.h"

#include <algorithm>

#include "base/text.h"
#include "control/card_health.h"
#include "control/observers.h"

namespace gpuyard::control {
namespace {

constexpr std::size_t max_error = 400;

void set_due(State& state, NodeId id, std::optional<BurnInOrder> order, Time now) {
  state.scheduler.host(id).node.burn_in_due = order;
  state.changed_nodes.insert(id);
  state.scheduler.node_changed(id, now);
}

// `otherwise` is why those cards were not tried that the result leaves out.
void record(State& state, NodeId id, const std::vector<Trial>& measured, const char* otherwise,
            Time now) {
  Node& node = state.scheduler.host(id).node;
  BurnIn result{*node.burn_in_due, now};
  for (const Device& card : node.inventory.devices) {
    const auto found = std::ranges::find(measured, card.uuid, &Trial::uuid);
    Trial& trial = result.cards.emplace_back(
        found == measured.end() ? Trial{.uuid = card.uuid, .error = otherwise} : *found);
    if (trial.error) trial.error = printable(trial.error->substr(0, max_error));
    judge(trial, card, state.config->catalog.specs_of(card));
    if (trial.verdict == Health::unknown) continue;
    std::erase_if(node.verdicts, [&](const Trial& earlier) { return earlier.uuid == card.uuid; });
    node.verdicts.push_back(trial);
  }
  if (node.verdicts.size() > max_cards) {
    node.verdicts.erase(node.verdicts.begin(), node.verdicts.end() - max_cards);
  }
  node.burn_in = std::move(result);
  review_cards(state, id, now);
  set_due(state, id, std::nullopt, now);
}

// One that the last burn-in could not try waits for an admin, or the node would be tried for ever.
bool has_a_new_card(const Node& node) {
  return std::ranges::any_of(node.inventory.devices, [&](const Device& card) {
    return card.service == Service::unchecked && card.partitioned != true &&
           (!node.burn_in || std::ranges::count(node.burn_in->cards, card.uuid, &Trial::uuid) == 0);
  });
}

bool has_all_passed(const Node& node) {
  return std::ranges::all_of(node.inventory.devices, [&](const Device& card) {
    const auto trial = std::ranges::find(node.verdicts, card.uuid, &Trial::uuid);
    return card.simulated || (trial != node.verdicts.end() && trial->verdict != Health::failed);
  });
}

BurnInOrder new_order(const Node& node, Duration duration, Time now) {
  return {node.burn_in ? std::max(now, node.burn_in->order.asked + 1ms) : now, duration};
}

}  // namespace

Status ask_for_burn_in(State& state, NodeId id, Duration duration, Time now) {
  const Node& node = state.hosts().at(id).node;
  TRY(require_full_node(node));
  TRY(in_field("time", check_burn_in(duration)));
  if (state.hosts().at(id).known() && node.inventory.devices.empty()) {
    return fail(Fault::conflict, "{} has no cards to check", node.name);
  }
  const std::optional<Duration> required = state.config->clusters.at(node.cluster).burn_in;
  if (duration < required && !has_all_passed(node)) {
    return fail(Fault::conflict,
                "{} has cards that must first pass the {} that cluster {} requires", node.name,
                duration_text(*required), node.cluster);
  }
  if (node.burn_in_due && node.burn_in_due->duration != duration) {
    return fail(Fault::conflict, "{} already has a check of {} due; end that with --cancel first",
                node.name, duration_text(node.burn_in_due->duration));
  }
  if (!node.burn_in_due) set_due(state, id, new_order(node, duration, now), now);
  pursue_burn_in(state, id, now);
  return {};
}

Status cancel_burn_in(State& state, NodeId id, Time now) {
  const Node& node = state.hosts().at(id).node;
  if (!node.burn_in_due) return fail(Fault::conflict, "{} has no check due", node.name);
  record(state, id, {}, "the check was cancelled", now);
  return {};
}

void take_burn_in(State& state, NodeId id, const BurnIn& result, Time now) {
  if (state.hosts().at(id).node.burn_in_due != result.order) return;
  record(state, id, result.cards, "the node gave no result for it", now);
}

void pursue_burn_in(State& state, NodeId id, Time now) {
  const sched::Host& host = state.hosts().at(id);
  const Node& node = host.node;
  if (node.inventory.observing) return;  // one that is due waits until it is a full node again
  if (!node.burn_in_due && has_a_new_card(node)) {
    set_due(state, id, new_order(node, *state.config->clusters.at(node.cluster).burn_in, now), now);
  }
  if (node.burn_in_due && host.presence == sched::Presence::online &&
      state.tenancies.at(id).attempts.empty()) {
    state.changes.orders.push_back({id, *node.burn_in_due});
  }
}

}  // namespace gpuyard::control
