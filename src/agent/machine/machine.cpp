#include "agent/machine/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "agent/cgroup/home.h"
#include "base/version.h"
#include "crypto/secrets.h"
#include "os/system.h"

namespace gpuyard::agent {
namespace {

constexpr Duration pause_after_declining = 5s;

Inventory measure(const Ceiling& ceiling) {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const Cpus cpus = whole_cpus(known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN));
  const Bytes memory = {sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  return {.cpus = std::min(cpus, ceiling.cpus.value_or(cpus)),
          .memory = mib(in_mib(std::min(memory, ceiling.memory.value_or(memory))))};
}

Enforcement enforcement_in(const CgroupFolders& home) {
  Enforcement enforced = {.user = geteuid() == 0,
                          .memory = home.memory.has_value(),
                          .cpu = home.cpu.has_value(),
                          .processes = home.pids.has_value(),
                          .devices = home.devices.has_value()};
  if (home.memory || home.cpu || home.pids || home.devices) enforced.cgroup = "v1";
  if (home.unified) enforced.cgroup = "v2";
  return enforced;
}

std::vector<Device> devices_of(const Cards& cards) {
  std::vector<Device> devices;
  devices.reserve(cards.present.size());
  for (const devices::Card& card : cards.present) devices.push_back(card.device);
  return devices;
}

}  // namespace

Status assign_cards(const Cards& cards, Order& order) {
  std::set<devices::DeviceNumber> denied;
  for (const auto* list : {&cards.present, &cards.gone}) {
    for (const devices::Card& card : *list) denied.insert(card.files.begin(), card.files.end());
  }
  std::vector<Device> granted;
  for (const std::string& uuid : order.launch.devices) {
    const auto card = std::ranges::find_if(
        cards.present, [&](const devices::Card& present) { return present.device.uuid == uuid; });
    if (card == cards.present.end()) {
      return fail(Fault::unavailable, "card {} is no longer on this node", uuid);
    }
    granted.push_back(card->device);
    for (const devices::DeviceNumber& file : card->files) denied.erase(file);
  }
  order.denied.assign(denied.begin(), denied.end());
  order.visible_devices = devices::visible_devices(devices_of(cards), granted);
  return {};
}

Machine::Machine(Settings settings) : settings_(std::move(settings)) {
  const CgroupFolders own = own_cgroups();
  cgroup_home_ = prepare_home(own);
  fixed_ = settings_.simulated ? *settings_.simulated : measure(ceiling_of(own));
  fixed_.agent_version = version();
  fixed_.accounts = settings_.accounts;
  fixed_.enforced = enforcement_in(cgroup_home_);
  if (!settings_.simulated) watch_.emplace();
}

Cards Machine::cards() const {
  if (watch_) return watch_->cards();
  Cards cards;
  for (const Device& device : fixed_.devices) cards.present.push_back({device});
  return cards;
}

Inventory Machine::inventory() const {
  const Cards now = cards();
  Inventory inventory = fixed_;
  inventory.devices = devices_of(now);
  inventory.enforced.devices &= std::ranges::none_of(
      now.present, [](const devices::Card& card) { return card.files.empty(); });
  inventory.problem = problem();
  return inventory;
}

std::optional<std::string> Machine::problem() const {
  if (auto disk = disk_problem()) return disk;
  if (os::uptime() < declined_until_) return declined_;
  return cards().problem;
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
                 .mark = crypto::random_hex(8)};
  TRY(assign_cards(cards(), order));
  return order;
}

void Machine::note_declined(const std::string& reason) {
  declined_ = reason;
  declined_until_ = os::uptime() + pause_after_declining;
}

}  // namespace gpuyard::agent
