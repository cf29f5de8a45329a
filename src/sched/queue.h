// The jobs that wait only for room, and which of them goes next.
//
// Jobs with equal demands stand in one line, and only its head is tried. A line that found no room
// is tried again only on nodes that have changed, so a pass costs nothing for a long queue that
// cannot move. Lines go in order of submission, and one that is stuck blocks no other.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "sched/placement.h"

namespace gpuyard::sched {

struct Grant {
  JobId job;
  Placement placement;
};

class Queue {
 public:
  void add(const JobId& job, const Demand& demand);
  void remove(const JobId& job);  // if it is there
  bool contains(const JobId& job) const { return line_of_.contains(job); }

  // The node may now fit more than it did.
  void node_changed(NodeId node);
  void rules_changed();

  // The caller applies a grant, which removes its job, before it asks for the next.
  std::optional<Grant> next(const View& view);

  bool any_needs_default_runtime() const;
  std::size_t ahead_of(const JobId& job) const;  // in its own line

 private:
  struct Line {
    std::set<JobId> jobs;
    bool try_everywhere = true;
  };
  using Lines = std::map<Demand, Line>;

  Lines lines_;
  std::map<JobId, Lines::iterator> line_of_;
  std::set<JobId> heads_to_try_;
  std::set<NodeId> changed_;
  bool try_every_line_ = false;
};

}  // namespace gpuyard::sched
