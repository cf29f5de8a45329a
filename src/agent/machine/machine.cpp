#include "agent/machine/machine.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "agent/cgroup/home.h"
#include "agent/steps/limiter.h"
#include "agent/steps/partition.h"
#include "agent/steps/scratch.h"
#include "base/version.h"
#include "crypto/secrets.h"
#include "model/health.h"
#include "os/processors.h"
#include "os/system.h"
#include "transfer/whereabouts.h"

namespace gpuyard::agent {
namespace {

constexpr Duration pause_after_declining = 5s;

Inventory measure(const Ceiling& ceiling) {
  const auto allowed = std::ssize(os::allowed_processors());
  const Cpus cpus = whole_cpus(allowed > 0 ? allowed : sysconf(_SC_NPROCESSORS_ONLN));
  const Bytes memory = {sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  return {.cpus = std::min(cpus, ceiling.cpus.value_or(cpus)),
          .memory = offered_memory(std::min(memory, ceiling.memory.value_or(memory)))};
}

Enforcement enforcement_in(const CgroupFolders& home) {
  Enforcement enforced = {.user = geteuid() == 0,
                          .memory = home.memory.has_value(),
                          .cpu = home.cpu.has_value(),
                          .processes = home.pids.has_value(),
                          .devices = home.devices.has_value(),
                          .slices = os::exists(os::sibling_program(limiter_library))};
  if (home.memory || home.cpu || home.pids || home.devices) enforced.cgroup = "v1";
  if (home.unified) enforced.cgroup = "v2";
  return enforced;
}

const devices::Card* find_card(const Cards& cards, const std::string& uuid) {
  const auto card = std::ranges::find_if(
      cards.all, [&](const devices::Card& known) { return known.device.uuid == uuid; });
  return card == cards.all.end() ? nullptr : &*card;
}

}  // namespace

Status assign_cards(const Cards& cards, bool can_deny, Order& order) {
  std::set<devices::DeviceNumber> denied;
  for (const devices::Card& card : cards.all) denied.insert(card.files.begin(), card.files.end());
  std::vector<devices::Card> granted;
  for (const std::string& uuid : order.launch.devices) {
    const devices::Card* card = find_card(cards, uuid);
    if (card == nullptr) return fail(Fault::unavailable, "card {} is no longer on this node", uuid);
    if (card->device.health == Health::failed) {
      const std::string complaint = complaint_about(card->device);
      return fail(Fault::unavailable, "card {} {}", uuid,
                  complaint.empty() ? "has failed" : complaint);
    }
    if (cards.unconfirmed.contains(uuid)) {
      return fail(Fault::unavailable, "card {} was not found by the latest look", uuid);
    }
    granted.push_back(*card);
    for (const devices::DeviceNumber& file : card->files) denied.erase(file);
  }
  // The job can open any card whose files are unknown.
  const bool confined = can_deny && std::ranges::none_of(cards.all, [&](const devices::Card& card) {
                          return card.files.empty() && !granted.empty() &&
                                 card.device.vendor == granted[0].device.vendor;
                        });
  order.denied.assign(denied.begin(), denied.end());
  order.visible_devices = devices::visible_devices(cards.all, granted, confined, cards.sources);
  // An order that names its cards has steps.
  const bool needs_steps = has_steps(order);
  order.cards = std::move(granted);
  if (!needs_steps && !concerns_partitions(order)) order.cards.clear();
  return {};
}

std::vector<int> processors_near(const Cards& cards, const Launch& launch,
                                 const std::set<int>& allowed, const std::string& sysfs) {
  std::set<int> near;
  for (std::size_t card = 0; card < cards.wiring.size(); ++card) {
    if (std::ranges::count(launch.devices, cards.all[card].device.uuid) == 0) continue;
    const std::optional<int> numa = cards.wiring[card].numa;
    if (!numa) return {};
    near.merge(os::processors_of_numa_node(*numa, sysfs));
  }
  std::vector<int> usable;
  std::ranges::set_intersection(near, allowed, std::back_inserter(usable));
  if (whole_cpus(std::ssize(usable)) < launch.cpus) return {};
  return usable;
}

// What the kernel keeps for itself differs a little between like machines, and between boots.
Bytes offered_memory(Bytes measured) {
  const Bytes step = measured < gib(8) ? mib(1) : mib(256);
  return {measured.count / step.count * step.count};
}

Inventory bare_inventory(const Settings& settings, const CgroupFolders& own) {
  Inventory inventory = settings.simulated ? *settings.simulated : measure(ceiling_of(own));
  inventory.agent_version = version();
  inventory.revision = agent_revision;
  if (settings.rack) inventory.rack = settings.rack;
  if (settings.fabric) inventory.fabric = settings.fabric;
  for (const auto& [key, value] : settings.hardware.labels) inventory.labels[key] = value;
  return inventory;
}

Machine::Machine(Settings settings)
    : settings_(std::move(settings)),
      address_(settings_.address, settings_.simulated.has_value()),
      rooms_(settings_.containers) {
  const CgroupFolders own = own_cgroups();
  cgroup_home_ = prepare_home(own);
  fixed_ = bare_inventory(settings_, own);
  if (settings_.hardware.power_budget) fixed_.power_budget = settings_.hardware.power_budget;
  fixed_.machine = transfer::machine_id();
  fixed_.accounts = settings_.accounts;
  fixed_.enforced = enforcement_in(cgroup_home_);
  if (!settings_.simulated) watch_.emplace(DataFolder{settings_.data}, settings_.hardware);
  if (!settings_.simulated) rooms_.look_again();
  for (const Device& device : fixed_.devices) simulated_.all.push_back({device});
}

Inventory Machine::inventory() const {
  const Cards& now = cards();
  Inventory inventory = fixed_;
  inventory.devices = devices::devices_of(now.all);
  if (watch_) inventory.wiring = now.wiring;
  inventory.warnings = now.warnings;
  inventory.address = address_.advertised();
  inventory.enforced.devices &=
      std::ranges::none_of(now.all, [](const devices::Card& card) { return card.files.empty(); });
  inventory.problem = problem();
  rooms_.describe(inventory);
  return inventory;
}

std::optional<std::string> Machine::problem() const {
  if (auto disk = disk_problem()) return disk;
  if (measuring_) return "its cards are measuring the network";
  if (os::uptime() < declined_until_) return declined_;
  return std::nullopt;
}

std::optional<std::string> Machine::disk_problem() const {
  if (!os::nearly_full(settings_.data)) return std::nullopt;
  return text("the disk of {} is full; free some space on it", settings_.data);
}

Result<Order> Machine::plan(const Launch& launch, Duration clock_offset) const {
  if (const auto disk = disk_problem()) return fail(Fault::no_space, "{}", *disk);
  Order order = {.launch = launch,
                 .accounts = settings_.accounts,
                 .uid_base = settings_.uid_base,
                 .cgroup_home = cgroup_home_,
                 .max_processes = settings_.max_processes,
                 .log_path = DataFolder{settings_.data}.log(launch.attempt),
                 .log_limit = settings_.log_limit,
                 .clock_offset_ms = clock_offset.count(),
                 .mark = crypto::random_hex(8),
                 .data = settings_.data,
                 .scratch = text("{}/{}", settings_.scratch.value_or("/var/tmp"),
                                 own_folder_name(settings_.data)),
                 .make_partitions = settings_.hardware.make_partitions,
                 .containers = rooms_.container_program()};
  TRY(assign_cards(cards(), cgroup_home_.devices || launch.image || launch.sandbox, order));
  order.processors = processors_near(cards(), launch, os::allowed_processors());
  if (launch.networked) order.launch.env.merge(address_.interface_variables());
  return order;
}

void Machine::note_declined(const std::string& reason, const std::vector<std::string>& uuids) {
  for (const std::string& uuid : uuids) {
    const devices::Card* card = find_card(cards(), uuid);
    if (card != nullptr && card->device.health == Health::failed) return;
  }
  declined_ = reason;
  declined_until_ = os::uptime() + pause_after_declining;
}

}  // namespace gpuyard::agent
