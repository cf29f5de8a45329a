#include "stock/hour.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/fingerprint.h"

namespace gpuyard::stock {
namespace {

constexpr Duration stale_after = 30s;
constexpr Duration longest_hour = 61min;  // its first span began in the hour before
constexpr std::size_t most_cards = 512;   // of a node in an hour; further ones are not seen
constexpr std::size_t most_uses = 16;     // of a card in an hour; further ones are nobody's

// Where no process explains them, this much load or this part of its memory says that it is held.
constexpr double telling_load = 10;
constexpr std::int64_t telling_memory_divisor = 8;

// A machine with a desktop has these on its cards for ever. A program that computes takes more
// memory than that with its first call.
bool is_furniture(const CardProcess& process) {
  constexpr std::int64_t least_mib = 64;
  constexpr std::array desktop = {
      "Xorg", "X", "Xwayland", "gnome-shell", "kwin_x11", "kwin_wayland", "plasmashell"};
  if (process.used_mib && *process.used_mib < least_mib) return true;
  if (!process.name) return false;
  const std::string_view program =
      std::string_view(*process.name).substr(process.name->rfind('/') + 1);
  return std::ranges::count(desktop, program) > 0;
}

// Nothing if it is not known whether anybody holds it.
std::optional<std::vector<Who>> users_of(const reports::GpuRecord& card) {
  const Device& device = card.device;
  const Readings& now = device.readings;
  std::vector<Who> users;
  const auto add = [&](Who who) {
    if (std::ranges::count(users, who) == 0) users.push_back(std::move(who));
  };
  for (const reports::Holder& holder : card.holders) add({holder.user.value_or(""), holder.team});
  const bool out_of_use =
      device.health == Health::failed || card.node_state == reports::NodeState::checking;
  if (users.empty() && out_of_use) return std::nullopt;

  if (now.processes) {
    for (const CardProcess& process : *now.processes) {
      // One that the agent is not sure of may be its holder's.
      if ((!process.outside && !card.holders.empty()) || is_furniture(process)) continue;
      add({process.user && check_name(*process.user) ? *process.user : ""});
    }
  }
  if (!users.empty() || device.simulated) return users;
  // A desktop's own load and memory tell nothing.
  if (now.processes && !now.processes->empty()) return users;
  const bool filled = now.used_mib && device.total_mib &&
                      *now.used_mib >= *device.total_mib / telling_memory_divisor;
  if (filled || now.utilization_percent >= telling_load) return std::vector<Who>(1);
  if (now.processes || (now.used_mib && now.utilization_percent)) return users;
  return std::nullopt;
}

Use& use_by(CardHour& card, const Who& who) {
  const auto found = std::ranges::find(card.uses, who, &Use::who);
  if (found != card.uses.end()) return *found;
  if (card.uses.size() >= most_uses && who != Who{}) return use_by(card, {});
  return card.uses.emplace_back(Use{who});
}

void share_out(CardHour& card, const std::vector<Who>& users, std::optional<double> load,
               Slots slot, Duration span) {
  std::int64_t left_ms = span.count();
  for (std::int64_t sharers = std::ssize(users); const Who& who : users) {
    HeldTime part{.held_ms = left_ms / sharers--};
    left_ms -= part.held_ms;
    if (load && std::isfinite(*load)) {
      part.read_ms = part.held_ms;
      part.busy_ms =
          std::llround(static_cast<double>(part.held_ms) * std::clamp(*load, 0.0, 100.0) / 100);
    }
    Use& use = use_by(card, who);
    use.slots |= slot;
    use.time += part;
  }
}

}  // namespace

HeldTime& HeldTime::operator+=(const HeldTime& other) {
  held_ms += other.held_ms;
  read_ms += other.read_ms;
  busy_ms += other.busy_ms;
  return *this;
}

std::uint32_t key_of(const Device& card) {
  return static_cast<std::uint32_t>(std::stoull(fingerprint(card.uuid), nullptr, 16));
}

void Hour::note(const census::Sighting& node, Time now, Duration span) {
  if (node.state == reports::NodeState::offline || node.last_heard < now - stale_after) return;
  const auto slot = static_cast<Slots>(1 << (now - from_unix_seconds(start)) / 5min);
  NodeHour* kept = nullptr;
  for (const reports::GpuRecord& card : node.cards) {
    const auto users = users_of(card);
    if (!users) continue;
    if (kept == nullptr) {
      kept = &nodes.try_emplace(node.name, NodeHour{node.cluster, node.simulated}).first->second;
    }
    if (kept->simulated != node.simulated) return;  // it has changed sides within the hour
    const std::uint32_t key = key_of(card.device);
    auto found = std::ranges::find(kept->cards, key, &CardHour::key);
    if (found == kept->cards.end()) {
      if (kept->cards.size() >= most_cards) continue;
      found = kept->cards.insert(found, {key, card.device.model});
    }
    // After the clock has been set back, the hour comes round again.
    if (Duration(found->seen_ms) + span > longest_hour) continue;
    found->seen |= slot;
    found->seen_ms += span.count();
    share_out(*found, *users, card.device.readings.utilization_percent, slot, span);
  }
}

}  // namespace gpuyard::stock
