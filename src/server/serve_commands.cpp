#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/hardware_flags.h"
#include "agent/machine/address.h"
#include "agent/room_flags.h"
#include "os/events.h"
#include "os/poller.h"
#include "os/system.h"
#include "protocol/client_file.h"
#include "server/commands.h"
#include "server/first_admin.h"
#include "server/own_agents.h"

namespace gpuyard::server {
namespace {

constexpr Duration default_node_certificate_lifetime = 24h * 90;
constexpr Duration refresh_certificates_every = 1h;
constexpr Duration trim_heap_every = 10s;

std::vector<os::Flag> server_flags() {
  return {
      {"data", "DIR", "where the pool is kept (~/.local/share/gpuyard/pool)"},
      {"listen", "HOST:PORT", "127.0.0.1:7470; other machines need 0.0.0.0:7470"},
      {"advertise", "URL", "at which other machines reach it, if not its own address"},
      {"tls-cert", "FILE", "your own certificate chain, read again every hour"},
      {"tls-key", "FILE", "its key"},
      {"node-cert-lifetime", "DURATION", "agents renew by themselves (90d)"},
  };
}

std::vector<os::Flag> up_flags() {
  std::vector<os::Flag> flags = server_flags();
  flags.insert(
      flags.end(),
      {
          {"simulate", "FILE", "apply its documents, and add its Nodes with simulated cards"},
          {"observe", "", "only observe this machine: change nothing on it, and run no jobs there"},
          {"allow-any-user", "", "without root: run everybody's jobs, as your own account"},
          {"log-limit", "SIZE", "of one attempt's output (256M)"},
          {"max-processes", "N", "of one attempt (16384)"},
          {"address", "HOST", "where other nodes reach this machine"},
          {"rack", "NAME", "the rack that it stands in"},
          {"fabric", "NAME", "the fast network that it shares with other nodes"},
      });
  for (os::Flag& flag : agent::room_flags()) flags.push_back(std::move(flag));
  for (os::Flag& flag : agent::hardware_flags()) flags.push_back(std::move(flag));
  return flags;
}

Result<Options> options_of(const os::Arguments& arguments) {
  Options options{
      .folder = os::absolute(arguments.value("data").value_or(protocol::default_pool_folder()))};
  options.listen = TRY(arguments.parsed("listen", net::parse_listen_address))
                       .value_or(net::Address{"127.0.0.1", net::default_port});
  options.advertise = TRY(arguments.parsed("advertise", net::parse_url));
  options.node_certificate_lifetime = TRY(arguments.parsed("node-cert-lifetime", parse_duration))
                                          .value_or(default_node_certificate_lifetime);
  if (options.node_certificate_lifetime < 2s)
    return invalid("--node-cert-lifetime must be 2s or more");
  const auto certificate = arguments.value("tls-cert");
  const auto key = arguments.value("tls-key");
  if (certificate.has_value() != key.has_value())
    return invalid("--tls-cert and --tls-key go together");
  if (certificate) options.certificate = {*certificate, *key};
  return options;
}

Result<std::vector<std::string>> agent_flags(const os::Arguments& arguments) {
  const auto log_limit = TRY(arguments.parsed("log-limit", parse_size));
  if (log_limit && *log_limit < Bytes{1024}) return invalid("--log-limit must be 1K or more");
  TRY(arguments.parsed("max-processes",
                       [](std::string_view n) { return parse_integer(n, 1, 1 << 22); }));
  agent::Settings checked;
  TRY(agent::read_room_flags(arguments, checked));
  std::vector<std::string> flags;
  if (geteuid() == 0) flags.emplace_back("--allow-root");
  for (const char* name : {"allow-any-user", "log-limit", "max-processes", "scratch", "containers",
                           "cache", "cache-size"}) {
    if (const auto value = arguments.value(name)) flags.push_back(text("--{}={}", name, *value));
  }
  return flags;
}

// Those for this machine's agent alone: a simulated node's document says where it stands.
Result<std::vector<std::string>> place_flags(const os::Arguments& arguments) {
  TRY(arguments.parsed("address", agent::parse_node_address));
  std::vector<std::string> flags;
  for (const char* name : {"address", "rack", "fabric"}) {
    const auto value = arguments.value(name);
    if (!value) continue;
    TRY(in_field(text("--{}", name), check_name(*value)));
    flags.push_back(text("--{}={}", name, *value));
  }
  if (arguments.on("observe")) flags.emplace_back("--observe");
  TRY(agent::read_hardware(arguments));
  for (const os::Flag& flag : agent::hardware_flags()) {
    for (const std::string& value : arguments.values(flag.name)) {
      flags.push_back(text("--{}={}", flag.name, value));
    }
  }
  return flags;
}

void tune_process() {
  mallopt(M_ARENA_MAX, 2);  // else each worker keeps a heap of its own
  (void)std::signal(SIGPIPE, SIG_IGN);
  os::raise_open_files();
}

void run_until_told(PoolServer& server, OwnAgents& agents, const os::SignalQueue& signals) {
  const auto is_stop = [](int signal) { return signal != SIGCHLD; };
  for (Duration refreshed = os::uptime(); std::ranges::none_of(signals.take(), is_stop);) {
    os::wait_readable({signals.fd()}, std::min(agents.tend(), trim_heap_every));
    malloc_trim(0);  // glibc would keep what a burst of jobs has freed
    if (os::uptime() - refreshed < refresh_certificates_every) continue;
    refreshed = os::uptime();
    if (const Status fresh = server.refresh_certificates(); !fresh) os::log("{}", fresh.error());
  }
}

Result<int> serve(const os::Arguments& arguments, bool with_nodes) {
  tune_process();
  const auto signals = TRY(os::SignalQueue::create({SIGINT, SIGTERM, SIGCHLD}));
  auto flags = TRY(agent_flags(arguments));
  const auto place = TRY(place_flags(arguments));
  const auto server = TRY(PoolServer::open(TRY(options_of(arguments))));
  const std::string& folder = server->options().folder;
  const User admin = TRY(ensure_admin(server->engine()));
  std::vector<OwnNode> nodes;
  if (with_nodes) {
    nodes = TRY(prepare_own_nodes(*server, admin, arguments.value("simulate")));
    std::ranges::copy(place, std::back_inserter(nodes.front().flags));
  }
  TRY(server->engine().run([&](engine::Turn& /*turn*/) {
    for (const OwnNode& node : nodes) server->own_nodes().names.insert(node.name);
    return Status();
  }));

  TRY(server->listen());
  TRY(os::replace_file(folder + "/server.pid", text("{}\n", getpid())));
  TRY(ensure_client_file(*server, admin));
  os::log("serving {} from {}", server->public_url(), folder);
  os::log("for a link to the console, run: gpuyard console");
  if (folder != protocol::default_pool_folder()) {
    os::log("to use it: export GPUYARD_CONFIG={}/client.yaml", folder);
  }
  OwnAgents agents(*server, nodes, std::move(flags));
  run_until_told(*server, agents, signals);
  os::log("stopping; running jobs go on, and are found again at the next start");
  TRY(os::remove_tree(folder + "/server.pid"));
  return 0;
}

}  // namespace

os::Command up_command() {
  return {.name = "up",
          .summary = "Run a pool's server, with this machine as its first node.",
          .flags = up_flags,
          .run = [](const os::Arguments& arguments) { return serve(arguments, true); }};
}

os::Command server_command() {
  return {.name = "server",
          .summary = "Run a pool's server alone.",
          .flags = server_flags,
          .run = [](const os::Arguments& arguments) { return serve(arguments, false); }};
}

}  // namespace gpuyard::server
