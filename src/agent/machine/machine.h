// What this machine has to offer, and the terms on which it runs an attempt.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/data_folder.h"
#include "agent/machine/address.h"
#include "agent/machine/card_watch.h"
#include "agent/machine/rooms.h"
#include "agent/record/order.h"
#include "agent/settings.h"
#include "model/node.h"

namespace gpuyard::agent {

// Fills in which cards the order's launch sees and which it is denied. Fails unless each is sure
// to be there, and has not failed. `can_deny` says that the job's cgroup can deny it devices.
Status assign_cards(const Cards& cards, bool can_deny, Order& order);

// Those of the `allowed` processors that share a NUMA node with the launch's cards. None, if a
// card's node is unknown or they are fewer than it was granted.
std::vector<int> processors_near(const Cards& cards, const Launch& launch,
                                 const std::set<int>& allowed, const std::string& sysfs = "/sys");

// What a machine with this much memory offers.
Bytes offered_memory(Bytes measured);

// What can be told of the machine without trying anything on it, or looking for its cards.
Inventory bare_inventory(const Settings& settings, const CgroupFolders& own);

class Machine {
 public:
  // Prepares the cgroups and looks for cards, which may take a few seconds.
  explicit Machine(Settings settings);

  Inventory inventory() const;
  std::optional<std::string> problem() const;
  const Cards& cards() const { return watch_ ? watch_->cards() : simulated_; }
  CardWatch* watch() { return watch_ ? &*watch_ : nullptr; }  // none if the cards are simulated

  Rooms& rooms() { return rooms_; }

  void connected_from(const std::string& local) { address_.connected_from(local); }
  // While it is, the node has a problem, and so is given no job.
  void set_measuring(bool measuring) { measuring_ = measuring; }

  // Fails if the node cannot take the launch now.
  Result<Order> plan(const Launch& launch, Duration clock_offset) const;
  // Shows the reason as the node's problem for a while, so that the job goes elsewhere. There is no
  // need if one of its cards has failed, since the inventory says that.
  void note_declined(const std::string& reason, const std::vector<std::string>& uuids);

 private:
  std::optional<std::string> disk_problem() const;

  Settings settings_;
  NodeAddress address_;
  Rooms rooms_;
  CgroupFolders cgroup_home_;
  Inventory fixed_;                 // all but the cards and what depends on them
  std::optional<CardWatch> watch_;  // unless simulated
  Cards simulated_;  // without wiring, since their NUMA nodes have no processors to pin a job to
  bool measuring_ = false;
  std::string declined_;
  Duration declined_until_{};
};

}  // namespace gpuyard::agent
