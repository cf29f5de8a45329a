// Connects to a port only if the job itself listens on it. Jobs share their node's network, so a
// forward would else lead to any other team's.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "os/file.h"

namespace gpuyard::agent {

struct JobListener {
  int port = 0;
  std::vector<std::uint32_t> address;  // one word or four, as they lie in memory
  std::set<std::int64_t> inodes;       // of all the sockets that listen on the port
};

// `processes` gives the job's, and is called only if something listens.
Result<JobListener> listener_of_job(int port, const std::function<std::set<pid_t>()>& processes);
bool still_listens(const JobListener& listener);
bool is_free(int port);

// It never blocks, and is writable once the connection is made or has failed.
Result<os::Fd> begin_connection(const JobListener& listener);
bool has_connected(const os::Fd& socket);  // else errno says why not

struct PortConnection {
  os::Fd socket;
  JobListener listener;
};

// `processes` are the job's.
Result<PortConnection> connect_to_job(int port, const std::set<pid_t>& processes);

// Call it when the socket is writable, before any use. It also fails if the port has changed hands.
Status confirm(const PortConnection& connection);

}  // namespace gpuyard::agent
