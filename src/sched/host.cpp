#include "sched/host.h"

#include <algorithm>

namespace gpuyard::sched {

Host::Host(Node described) : node(std::move(described)) {
  regroup();
}

void Host::regroup() {
  groups_.clear();
  const std::vector<Device>& devices = node.inventory.devices;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Device& device = devices[i];
    if (device.partitioned == true) continue;
    const auto alike = std::ranges::find_if(groups_, [&](const CardGroup& group) {
      const Device& first = devices[group.cards.front()];
      return first.model == device.model && first.nominal_memory == device.nominal_memory &&
             first.form == device.form;
    });
    if (alike != groups_.end()) {
      alike->cards.push_back(i);
      continue;
    }
    groups_.push_back(
        {.cards = {i},
         .keys = {model_key(device.model), model_key(device.family.value_or(device.model)),
                  std::string(to_text(device.vendor))}});
  }
  recount();
}

void Host::take(const AttemptId& attempt, const Member& member) {
  for (const Holding& card : member.devices) INVARIANT(holders_.emplace(card.uuid, attempt).second);
  used_cpus_ += member.cpus;
  used_memory_ += member.memory;
  recount();
}

void Host::release(const AttemptId& attempt, const Member& member) {
  for (const Holding& card : member.devices) {
    const auto holder = holders_.extract(card.uuid);
    INVARIANT(holder && holder.mapped() == attempt);
  }
  used_cpus_ -= member.cpus;
  used_memory_ -= member.memory;
  recount();
}

bool Host::is_free(const Device& device) const {
  return device.health != Health::failed && device.partitioned != true &&
         !holders_.contains(device.uuid);
}

int Host::free_cards() const {
  int count = 0;
  for (const CardGroup& group : groups_) count += group.free;
  return count;
}

void Host::recount() {
  for (CardGroup& group : groups_) {
    group.free = static_cast<int>(std::ranges::count_if(
        group.cards, [&](std::size_t card) { return is_free(node.inventory.devices[card]); }));
  }
}

}  // namespace gpuyard::sched
