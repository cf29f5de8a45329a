// A node as the scheduler sees it: what it has, and who holds what of that.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sched/partitions.h"
#include "sched/tenant.h"

namespace gpuyard::sched {

struct Reservation;

// What can be counted on, whichever cards of a group a job gets.
struct Fitness {
  Traits traits;
  std::optional<DriverVersion> driver;
  Watts power;  // that a budget counts each at; 0 on a node without one

  auto operator<=>(const Fitness&) const = default;
};

// A node's cards of one model, held in one way: whole or in memory slices, or else as partitions of
// one kind. So a card may be in several groups. A member's cards all come from one.
struct CardGroup {
  std::vector<std::size_t> cards;  // places in the inventory
  Scopes scopes;
  Fitness fitness;
  int in_service = 0;
  int counted = 0;  // of those, the ones that are in no earlier group
  std::optional<PartitionKind> partition;
  std::int64_t smaller_mib = 0;  // the next smaller size that these cards make on demand, if any
};

enum class Presence : std::uint8_t {
  offline,
  clearing,  // connected, but still running attempts that the pool has given up
  online,
};

struct Seat {
  const Tenant* tenant;
  const Member* member;
};

class Host {
 public:
  explicit Host(Node described);

  // Call after changing the node's inventory.
  void regroup();
  void take(const Seat& seat);
  void release(const Tenant& tenant);

  // A node that has joined, but never said what it has, tells nothing about what the pool can run.
  // Nor does one that is only observed.
  bool known() const { return node.inventory.cpus > Cpus{} && !node.inventory.observing; }
  // Whether it would start anything at all.
  bool in_service() const;
  // Whether it has a power budget, partitions, or a card that is not simply given out.
  bool peculiar() const { return peculiar_; }
  // Those of partitions come last, from the smallest up.
  const std::vector<CardGroup>& groups() const { return groups_; }
  const std::vector<Seat>& seats() const { return seats_; }
  const Room& room() const { return room_; }
  int free_cards(const CardGroup& group) const;  // wholly free
  int free_cards() const;

  Node node;
  Presence presence = Presence::offline;
  const Reservation* reservation = nullptr;
  // Those whose data is on its way here. They hold nothing, but keep other jobs with data away.
  std::map<JobId, Member> expected;

 private:
  CardGroup& enrol(std::size_t card, std::optional<PartitionKind> partition);
  void group_partitions();

  std::vector<CardGroup> groups_;
  std::vector<Seat> seats_;
  Room room_;
  bool peculiar_ = false;
};

using Hosts = std::map<NodeId, Host>;

}  // namespace gpuyard::sched
