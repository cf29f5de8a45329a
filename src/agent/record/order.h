// Everything that a supervisor needs to run one attempt: the server's wish and the node's terms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/cgroup/cgroup.h"
#include "codec/type.h"
#include "devices/card_types.h"
#include "model/launch.h"
#include "model/node.h"

namespace gpuyard::agent {

// Set to the order's mark in the job's environment. Where there is no cgroup, it is how the job's
// processes are found once their supervisor has been killed.
inline constexpr std::string_view mark_variable = "GPUYARD_MARK";

// A folder or file that a job was found to be allowed, and where it must see that very one.
struct Fixture {
  std::string path;
  std::int64_t device = 0;
  std::int64_t inode = 0;
  bool read_only = false;
};

// A container or a sandbox, which a job's processes are started in.
struct Room {
  int holder = 0;  // the pid of its first process
  std::int64_t pid_namespace = 0;
  std::vector<Fixture> fixtures;
};

// Where a room has the holder, and what an image is given of the driver.
inline constexpr std::string_view room_holder = "/.gpuyard/holder";
inline constexpr std::string_view room_libraries = "/.gpuyard/lib";
inline constexpr std::string_view room_programs = "/.gpuyard/bin";

// Where a replica is to listen, and what its callers must show.
struct Outlet {
  int port = 0;
  std::string key;

  bool operator==(const Outlet&) const = default;
};

struct Order {
  Launch launch;
  Environment visible_devices;  // and the other variables that the node has the last word on
  std::vector<devices::DeviceNumber> denied;
  std::vector<int> processors;  // that it is pinned to; empty for all of the agent's
  AccountRule accounts;
  std::int64_t uid_base = 0;
  CgroupFolders cgroup_home;
  int max_processes = 0;
  std::string log_path;
  Bytes log_limit;
  // The server's clock less ours when the order came. Being fixed, it keeps reported times stable.
  std::int64_t clock_offset_ms = 0;
  std::string mark;  // random, so unique on this machine even among several pools

  std::string data;                  // the agent's folder, which no job can enter
  std::string scratch;               // for what jobs must reach; see steps/scratch.h
  std::vector<devices::Card> cards;  // those of the launch
  bool make_partitions = false;
  std::optional<std::string> containers;  // the program that runs images
  std::optional<Room> room;               // filled in by the steps that prepare it

  std::optional<Outlet> outlet;            // if it serves
  std::optional<std::int64_t> open_files;  // its soft limit, if not the agent's own
};

Cgroup cgroup_of(const Order& order);

// Whether there is anything to prepare and to tidy; see steps/steps.h.
bool has_steps(const Order& order);

struct StepResult {
  std::optional<Order> order;         // as it is once prepared
  std::optional<AttemptEnd> refusal;  // or else why it cannot be
  std::optional<std::int64_t> output_bytes;
};

}  // namespace gpuyard::agent

namespace gpuyard::codec {

const Type& describe(Tag<agent::CgroupFolders>);
const Type& describe(Tag<agent::Fixture>);
const Type& describe(Tag<agent::Room>);
const Type& describe(Tag<agent::Outlet>);
const Type& describe(Tag<agent::Order>);
const Type& describe(Tag<agent::StepResult>);

}  // namespace gpuyard::codec
