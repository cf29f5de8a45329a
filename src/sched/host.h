// A node as the scheduler sees it: what it has, and what of that is held.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/attempt.h"
#include "model/config.h"
#include "model/node.h"

namespace gpuyard::sched {

// A node's cards of one model. A job's cards all come from one group.
struct CardGroup {
  std::vector<std::size_t> cards;  // places in the inventory
  std::vector<std::string> keys;   // of its model, family and vendor
  int free = 0;
};

enum class Presence : std::uint8_t {
  offline,
  clearing,  // connected, but still running attempts that the pool has given up
  online,
};

class Host {
 public:
  explicit Host(Node described);

  // Call after changing the node's devices.
  void regroup();
  void take(const AttemptId& attempt, const Member& member);
  void release(const AttemptId& attempt, const Member& member);

  // A node that has joined, but never said what it has, tells nothing about what the pool can run.
  bool known() const { return node.inventory.cpus > Cpus{}; }
  bool is_free(const Device& device) const;
  const std::vector<CardGroup>& groups() const { return groups_; }
  const std::map<std::string, AttemptId>& holders() const { return holders_; }  // by UUID
  int free_cards() const;
  Cpus free_cpus() const { return node.inventory.cpus - used_cpus_; }
  Bytes free_memory() const { return node.inventory.memory - used_memory_; }

  Node node;
  Presence presence = Presence::offline;

 private:
  void recount();

  std::vector<CardGroup> groups_;
  std::map<std::string, AttemptId> holders_;
  Cpus used_cpus_;
  Bytes used_memory_;
};

using Hosts = std::map<NodeId, Host>;

// All that a decision may look at.
struct View {
  const Config& config;
  const Hosts& hosts;
  Time now;
};

}  // namespace gpuyard::sched
