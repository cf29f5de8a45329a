#include "server/own_agents.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include "os/spawn.h"
#include "os/system.h"
#include "server/first_admin.h"

namespace gpuyard::server {
namespace {

constexpr Duration token_lifetime = 10min;
constexpr Duration first_backoff = 50ms;
constexpr Duration max_backoff = 1min;
constexpr Duration healthy_run = 1s;
constexpr Duration patience_at_exit = 5s;

}  // namespace

OwnAgents::OwnAgents(PoolServer& server, const std::vector<OwnNode>& nodes,
                     std::vector<std::string> flags)
    : server_(server), flags_(std::move(flags)) {
  for (const OwnNode& node : nodes) children_.push_back({node});
}

OwnAgents::~OwnAgents() {
  std::erase_if(children_, [](const Child& child) { return child.pid == 0; });
  for (const Child& child : children_) kill(child.pid, SIGTERM);
  for (const Duration deadline = os::uptime() + patience_at_exit;
       !children_.empty() && os::uptime() < deadline; std::this_thread::sleep_for(5ms)) {
    std::erase_if(children_, [](const Child& child) { return os::has_ended(child.pid); });
  }
  for (const Child& child : children_) kill(child.pid, SIGKILL);
}

Status OwnAgents::start(Child& child) {
  const OwnNode& node = child.node;
  const std::string token = TRY(issue_own_token(server_, {.kind = TokenKind::join,
                                                          .subject = node.cluster,
                                                          .note = "own node " + node.name,
                                                          .expires_at = os::now() + token_lifetime,
                                                          .uses_left = 1}));
  std::vector<std::string> argv = {os::sibling_program("gpuyard-agent"),
                                   "agent",
                                   "--join",
                                   server_.local_url(),
                                   "--name",
                                   node.name};
  argv.insert(argv.end(), node.flags.begin(), node.flags.end());
  argv.insert(argv.end(), flags_.begin(), flags_.end());
  child.pid = TRY(os::spawn_tethered(std::move(argv), "GPUYARD_JOIN_TOKEN=" + token));
  return {};
}

bool OwnAgents::removed(const Child& child) {
  return server_.engine()
      .run([&](engine::Turn& /*turn*/) -> Result<bool> {
        return !server_.own_nodes().names.contains(child.node.name);
      })
      .value_or(false);
}

Duration OwnAgents::tend() {
  Duration next = max_backoff;
  for (Child& child : children_) {
    const Duration now = os::uptime();
    if (child.pid != 0 && os::has_ended(child.pid)) {
      child.pid = 0;
      if (now - child.started > healthy_run) child.due = child.backoff = {};
      if (removed(child)) child.due = Duration::max();
    }
    if (child.pid == 0 && child.due <= now) {
      if (const Status started = start(child); !started) os::log("{}", started.error());
      child.started = now;
      child.backoff = std::clamp(2 * child.backoff, first_backoff, max_backoff);
      child.due = now + child.backoff;
    }
    if (child.pid == 0) next = std::min(next, child.due - now);
  }
  return next;
}

}  // namespace gpuyard::server
