#include "notify/examine.h"

#include <algorithm>

#include "base/text.h"
#include "courier/parcel.h"
#include "model/health.h"

namespace gpuyard::notify {
namespace {

constexpr std::size_t longest_detail = 300;

std::string detail_of(std::string_view words) {
  return courier::clipped(printable(words), longest_detail);
}

// The agent says it in words.
bool tells_of_a_full_disk(std::string_view problem) {
  return problem.starts_with("the disk of ") && problem.find(" is full") != std::string_view::npos;
}

void examine_card(const Device& card, Trouble trouble, Findings& findings) {
  // Some tools give readings but no health. One that gives neither has not seen the card.
  const bool unseen = card.health == Health::unknown && card.readings == Readings{};
  if (!unseen && card.health != Health::failed && card.health != Health::warning) return;
  trouble.card = card.index;
  trouble.model = detail_of(card.model);
  trouble.uuid = detail_of(card.uuid);
  const bool hot = std::ranges::count(card.findings, Symptom::heat, &Finding::symptom) > 0;
  const AlertKind worst = card.health == Health::failed ? AlertKind::card_failed
                          : hot                         ? AlertKind::card_hot
                                                        : AlertKind::card_warning;
  // A hot card that then fails has not cooled.
  for (const AlertKind kind :
       {AlertKind::card_failed, AlertKind::card_hot, AlertKind::card_warning}) {
    trouble.kind = kind;
    if (unseen || kind > worst) findings.unknown.push_back(trouble);
  }
  if (unseen) return;
  trouble.kind = worst;
  trouble.severity = worst == AlertKind::card_failed ? Severity::critical : Severity::warning;
  const auto first = std::ranges::find(card.findings, card.health, &Finding::severity);
  if (first != card.findings.end()) {
    trouble.symptom = worst == AlertKind::card_hot ? Symptom::heat : first->symptom;
    trouble.detail = detail_of(complaint_about(card));
  }
  findings.present.push_back(std::move(trouble));
}

// One that has never connected is not lost, and one that is drained was meant to go. An observed
// one is drained only to keep jobs off it.
bool is_lost(const census::Sighting& node, const Cluster& cluster, Time now) {
  return node.state == reports::NodeState::offline && node.last_heard &&
         (!node.draining || node.observing) &&
         now - std::max(*node.last_heard, node.listening_since) >= silence_that_loses(cluster);
}

}  // namespace

void examine(const census::Sighting& node, const Config& config, Time now, Findings& findings) {
  Trouble trouble{.cluster = node.cluster, .node = node.name, .simulated = node.simulated};
  if (node.state == reports::NodeState::offline) {
    findings.dark_nodes.insert(node.name);
    const auto cluster = config.clusters.find(node.cluster);
    if (cluster == config.clusters.end() || !is_lost(node, cluster->second, now)) return;
    trouble.kind = AlertKind::node_lost;
    // Their owners switch such machines off as they please.
    if (untrusted(cluster->second.supply) || node.observing) trouble.severity = Severity::warning;
    findings.present.push_back(std::move(trouble));
    return;
  }
  for (const reports::GpuRecord& card : node.cards) examine_card(card.device, trouble, findings);
  if (node.problem && tells_of_a_full_disk(*node.problem)) {
    trouble.kind = AlertKind::disk_full;
    trouble.detail = detail_of(*node.problem);
    findings.present.push_back(std::move(trouble));
  }
}

void find_idlers(const census::Sighting& node, const Config& config, Time now,
                 std::map<JobId, Time>& idlers) {
  const auto has_a_policy = [](const Team* team) { return team->idle_warn || team->idle_release; };
  for (const reports::GpuRecord& card : node.cards) {
    for (const reports::Holder& holder : card.holders) {
      if (now - holder.idle_since.value_or(now) < idle_by_default) continue;
      if (std::ranges::none_of(config.lineage(holder.team), has_a_policy))
        idlers.try_emplace(holder.job, *holder.idle_since);
    }
  }
}

}  // namespace gpuyard::notify
