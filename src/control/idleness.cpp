#include "control/idleness.h"

#include <algorithm>

#include "control/attempts.h"

namespace gpuyard::control {
namespace {

constexpr double idle_below_percent = 2;

// An attempt's terms must fit a slot in its record on the node, which days and milliseconds
// together might not.
Duration brief(Duration time) {
  return time < 24h ? time : std::chrono::floor<std::chrono::seconds>(time);
}

// That of the team, or else of the nearest department above it that has one.
std::optional<IdleNotice> policy_of(const Config& config, const std::string& team,
                                    bool unattended) {
  for (const Team* one : config.lineage(team)) {
    const auto& warn = unattended ? one->shell_warn : one->idle_warn;
    const auto& release = unattended ? one->shell_release : one->idle_release;
    if (!warn && !release) continue;
    return IdleNotice{brief(warn ? *warn : *release / 2),
                      release ? std::optional(brief(*release)) : std::nullopt, unattended};
  }
  return std::nullopt;
}

struct Spell {
  Duration of_any{};
  Duration of_all = Duration::max();
};

Spell idle_spell(const State& state, const Attempt& attempt, bool unattended, Time now) {
  Spell spell;
  for (std::size_t rank = 0; rank < attempt.parts.size(); ++rank) {
    if (attempt.parts[rank].end) continue;
    const Member& member = attempt.granted[rank];
    const auto count = [&](std::optional<Time> since) {
      const Duration idle = now - since.value_or(now);
      spell = {std::max(spell.of_any, idle), std::min(spell.of_all, idle)};
    };
    if (unattended) {
      const auto& all = state.tenancies.at(member.node_id).idleness;
      const auto own = all.find(attempt.id);
      count(own == all.end() ? std::nullopt : own->second.unattended_since);
      spell.of_any = spell.of_all;  // whoever uses one member uses the job
    } else {
      for (const Holding& card : member.devices) {
        count(idle_since(state, member.node_id, attempt.id, card.uuid));
      }
    }
  }
  return spell;
}

struct Offence {
  IdleNotice notice;
  Duration left;  // until its release
};

// Of two, the one that would release the job sooner.
std::optional<Offence> offence_of(const State& state, const Job& job, Time now) {
  std::optional<Offence> worst;
  for (const bool unattended : {true, false}) {
    if (unattended && !job.spec().interactive) continue;
    const auto notice = policy_of(*state.config, job.submission->team(), unattended);
    if (!notice) continue;
    const Spell spell = idle_spell(state, *job.current(), unattended, now);
    if (spell.of_any < notice->after) continue;
    const Duration left = notice->release ? *notice->release - spell.of_all : Duration::max();
    if (!worst || left < worst->left) worst = {*notice, left};
  }
  return worst;
}

void hold_to_policy(State& state, Job& job, std::optional<Time>& warned, Time now) {
  Attempt& attempt = *job.current();
  const auto offence = offence_of(state, job, now);
  const auto notice = offence ? std::optional(offence->notice) : std::nullopt;
  if (std::exchange(attempt.idle, notice) != notice) {
    warned.reset();
    state.changed_jobs.insert(job.id);
    const auto first = std::ranges::find(attempt.parts, std::optional<Time>(), &Part::end);
    send_terms(state, job, attempt.granted[first - attempt.parts.begin()].node_id);
  }
  if (!notice || !notice->release) return;
  if (!warned) warned = now;
  // A policy that is new finds jobs that are long idle, and they too are given their notice.
  if (offence->left > 0s || now - *warned < *notice->release - notice->after) return;
  stop_attempt(state, job, Outcome::cancelled,
               text(notice->unattended
                        ? "cancelled: nobody used it for {}, which is team {}'s shell_release"
                        : "cancelled: its cards were idle for {}, which is team {}'s idle_release",
                    duration_text(*notice->release), job.submission->team()),
               now);
}

// The load of a card that is shared may be a neighbour's.
bool keeps_a_card_busy(const Inventory& inventory, const Member& member) {
  return std::ranges::any_of(member.devices, [&](const Holding& holding) {
    const Device* card = sched::card_with(inventory, holding.uuid);
    return card != nullptr && holding.whole() &&
           card->readings.utilization_percent.value_or(0) >= idle_below_percent;
  });
}

}  // namespace

void watch_for_idleness(State& state, NodeId id, const std::vector<AttemptReport>& reports,
                        Time now) {
  Tenancy& tenancy = state.tenancies.at(id);
  const Inventory& inventory = state.hosts().at(id).node.inventory;
  std::map<AttemptId, Idleness> before = std::exchange(tenancy.idleness, {});
  for (const AttemptId& held : tenancy.attempts) {
    Job& job = state.jobs.at(held.job);
    const Attempt& attempt = *job.current();
    // A replica is there to wait for requests.
    if (attempt.phase != Phase::running || job.submission->service) continue;
    const std::size_t rank = rank_on(attempt, id);
    Idleness& earlier = before[held];
    Idleness& idleness = tenancy.idleness[held] = {.warned = earlier.warned};
    for (const Holding& holding : attempt.granted[rank].devices) {
      const Device* card = sched::card_with(inventory, holding.uuid);
      if (card == nullptr || card->readings.utilization_percent.value_or(100) >= idle_below_percent)
        continue;
      idleness.since[holding.uuid] = earlier.since.try_emplace(holding.uuid, now).first->second;
    }
    // An older agent would not tell us of any use.
    if (job.spec().interactive && inventory.revision > 0 &&
        !keeps_a_card_busy(inventory, attempt.granted[rank])) {
      const auto report = std::ranges::find(reports, held, &AttemptReport::attempt);
      const Time attended = report == reports.end() ? Time{} : report->attended.value_or(Time{});
      idleness.unattended_since =
          std::max(earlier.unattended_since.value_or(now), std::min(attended, now));
    }
    // One member's node speaks for the whole job.
    const auto ended = [](const Part& part) { return part.end.has_value(); };
    if (std::all_of(attempt.parts.begin(), attempt.parts.begin() + rank, ended)) {
      hold_to_policy(state, job, idleness.warned, now);
    }
  }
}

std::optional<Time> idle_since(const State& state, NodeId id, const AttemptId& attempt,
                               const std::string& uuid) {
  const auto& all = state.tenancies.at(id).idleness;
  const auto own = all.find(attempt);
  if (own == all.end()) return std::nullopt;
  const auto card = own->second.since.find(uuid);
  return card == own->second.since.end() ? std::nullopt : std::optional(card->second);
}

}  // namespace gpuyard::control
