// The attempts on this node: starts their supervisors, follows their records, and settles those
// whose supervisor has gone. The records are the truth, so a new agent carries on from them alone.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/card_use.h"
#include "agent/data_folder.h"
#include "agent/record/attempt_record.h"
#include "agent/serving/lines.h"
#include "model/launch.h"

namespace gpuyard::agent {

class CardWatch;

// For one thread, which it never keeps waiting on a job.
class Attempts {
 public:
  struct Hooks {
    // Adds the node's terms to a launch. An error declines it.
    std::function<Result<Order>(const Launch&)> plan;
    // An attempt has started, ended or taken a new time limit, or the server has asked again.
    std::function<void(const AttemptReport&)> report;
    std::function<Time()> server_time;
    // An attempt that had cards has failed by itself. If this is true, its end is kept out of every
    // report until `disclose`.
    std::function<bool(const AttemptId&)> withhold;
  };

  Attempts(DataFolder folder, std::string supervisor_program, Hooks hooks);

  // Takes over what an earlier agent left. Call it first.
  Status recover();

  void start(const Launch& launch);
  void stop(const AttemptId& id, Duration grace);
  // Does nothing to an attempt that is unknown or has ended.
  void amend(const Terms& terms);
  // Stops one that has been seen to use more than its slice.
  void stop_overuser(const AttemptId& id, std::int64_t used_mib);
  // The server has committed the end. True if the attempt now waits only for `remove`.
  bool forget(const AttemptId& id);
  void remove(const AttemptId& id);
  // Reports an end that was withheld. Does nothing to any other attempt.
  void disclose(const AttemptId& id);

  // Reads a record that may have changed.
  void refresh(const AttemptId& id);
  // Reads every unfinished one, in case a change went unnoticed.
  void refresh_all();
  // Takes the looks that have come since the last call into the attempts' headway.
  void note_card_use(const CardWatch& watch);
  // For when a child of this process has ended.
  void reap();

  bool unfinished(const AttemptId& id) const;
  std::vector<std::string> cards_of(const AttemptId& id) const;  // by UUID
  std::map<AttemptId, Slice> memory_slices() const;              // of the unfinished ones
  std::set<std::string> copies_in_use() const;                   // by the unfinished ones
  bool has_image(const AttemptId& id) const;
  Replicas replicas() const;  // that run
  std::set<int> ports_given() const;
  // Of every attempt that the server has not said to forget.
  std::vector<AttemptReport> reports() const;

 private:
  struct Entry {
    AttemptReport report;
    std::vector<std::string> cards;
    std::optional<Slice> slice;
    bool has_image = false;
    std::map<std::string, std::string> data;  // as in its launch
    std::optional<Outlet> outlet;
    std::optional<pid_t> supervisor;
    bool withheld = false;
    bool forgotten = false;
    bool seen_supervised = false;            // by this agent, which then knows when that ceased
    std::optional<Duration> clearing_since;  // what its dead supervisor left behind

    std::optional<pid_t> tidier;  // of the same

    CardUse use;
    std::optional<Duration> use_noted_at;

    static Entry of(const Launch& launch);
    AttemptReport disclosed() const;
  };

  Status adopt(const AttemptId& id);
  void launch(const Launch& launch);
  Status spawn_supervisor(const Launch& launch);
  Status tell_supervisor(const AttemptId& id,
                         const std::function<Status(const AttemptRecord&)>& write) const;
  Result<Progress> follow(Entry& entry);
  std::optional<AttemptEnd> settle(Entry& entry, const AttemptRecord& record,
                                   const Progress& progress);
  bool tidied(Entry& entry) const;
  void conclude(const AttemptId& id, Ending how, std::optional<std::string> detail);
  void write_end(const AttemptId& id, const AttemptEnd& end) const;

  DataFolder folder_;
  std::string supervisor_program_;
  Hooks hooks_;
  std::map<AttemptId, Entry> entries_;
  std::map<pid_t, AttemptId> children_;
};

}  // namespace gpuyard::agent
