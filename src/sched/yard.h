// All that is held in the pool, and the indexes over it. Only the scheduler changes it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/experience.h"
#include "sched/books.h"
#include "sched/calendar.h"
#include "sched/fleet.h"
#include "sched/turns.h"

namespace gpuyard::sched {

// Room that is kept for a waiting job as it comes free.
struct Reservation {
  using Slot = sched::Slot;  // each has one at most

  Party party;
  Seniority seniority;
  Slot slot;
  std::optional<Time> start;     // unknown if it waits for work that has no time limit
  std::map<NodeId, Room> spare;  // on each of its nodes: what it will leave over
};

// Room under a team's limit or quota that is kept for a waiting job, against its team's later ones.
struct Earmark {
  JobId job;
  Charge charge;
  bool against_user_only = false;
};

// Where a replica's first member is.
struct Whereabouts {
  NodeId node;
  std::string cluster;
};

struct Yard {
  Yard() = default;
  // The indexes point into the hosts and the tenants, which keep their places when moved.
  Yard(Yard&&) = default;
  Yard& operator=(Yard&&) = default;

  void refile(const Tenant& tenant);

  void move_in(const Rules& rules, Tenant tenant, Time now);
  void move_out(const Rules& rules, const JobId& job, Time now);

  // For all of a tenant but its members.
  template <class Change>
  void amend(const Rules& rules, const JobId& job, Change change) {
    Tenant& tenant = tenants.at(job);
    books.strike(rules, tenant);
    change(tenant);
    books.enter(rules, tenant);
    refile(tenant);
  }

  int replicas_on(std::string_view service, NodeId node) const;

  void expect(const JobId& job, const Member& member);
  void expect_no_more(const JobId& job, NodeId node);

  void reserve(Reservation reservation);
  // Returns the reservation that the job had, if any.
  std::optional<Reservation> unreserve(const JobId& job);

  Hosts hosts;
  ByName<NodeId> node_ids;
  Fleet fleet;
  std::map<JobId, Tenant> tenants;
  ByName<std::map<JobId, Whereabouts>> replicas;  // of the services that have any
  Books books;
  Shares shares;
  std::map<JobId, Reservation> reservations;
  std::map<Slot, const Reservation*> holders;
  ByName<std::vector<Earmark>> earmarks;  // by team
  Calendar calendar;
  Experience experience;
};

// The tenant that a job would be on these nodes, with none of it in quota.
Tenant tenant_of(const Yard& yard, const JobId& job, const Demand& demand,
                 std::vector<Member> members, Time since);
// Those of its cards as they are now identified.
Scopes scopes_of(const Yard& yard, const Member& member);

}  // namespace gpuyard::sched
