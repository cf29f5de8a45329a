// A job that holds room on nodes, and what that counts as in its team's books.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "sched/demand.h"

namespace gpuyard::sched {

struct Charge {
  Party party;
  Scopes scopes;  // of its cards; for a job with none, of the cards on its node
  Cards cards;    // what limits count
  // What quota counts. Processors and RAM beyond the cards' share are a loan, so a job that does
  // not borrow is charged for the cards whose share they are.
  Cards footprint;
  Cards in_quota;  // of the footprint: all or nothing, unless the job does not borrow

  bool guaranteed() const { return cards > Cards{} && in_quota == footprint; }
};

enum class Stage : std::uint8_t {
  leaving,   // told to stop; its room is free once its processes are gone
  claiming,  // not started: the room is held for it while its victims leave
  staying,
};

// How a job is expected to get through its work.
struct Course {
  double left_at(Time now) const {
    return left - rate * std::chrono::duration<double>(std::max(now, from) - from).count();
  }
  bool operator==(const Course&) const = default;

  Time from;
  double left = 0;
  double rate = 0;  // 0 if it is unknown
  std::optional<Time> end;
};

// If the work that is left takes `run`, after any restart.
Course course_of(const Demand& demand, Time start, std::optional<Duration> run);

struct Tenant {
  JobId job;
  Stage stage = Stage::staying;
  std::vector<Member> members;
  Charge charge;
  bool overreaches = false;  // it holds more than its cards' share of processors or RAM
  bool checkpoint = false;
  Duration grace{};
  Time since;
  std::optional<Time> ends_by;

  Course course;
  Boxed<std::string> service;

  // A job that has outlasted its expected end may go on until its limit.
  std::optional<Time> likely_end(Time now) const {
    const bool on_course = course.end >= now && (!ends_by || course.end < ends_by);
    if (on_course) return course.end;
    return ends_by ? std::optional(std::max(*ends_by, now)) : std::nullopt;
  }
  const Party& party() const { return charge.party; }
  // Whether an owner of its cards could have it out of the way.
  bool yields() const {
    return stage == Stage::leaving || (party().borrow && (overreaches || !charge.guaranteed()));
  }
};

}  // namespace gpuyard::sched
