#include "agent/observer.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/cgroup/home.h"
#include "agent/machine/machine.h"
#include "agent/uplink/uplink.h"
#include "base/text.h"
#include "codec/json.h"
#include "os/boot_clock.h"
#include "os/events.h"
#include "os/system.h"
#include "protocol/messages.h"

namespace gpuyard::agent {
namespace {

constexpr Duration check_interval = 1s;
constexpr Duration patience_for_welcome = 30s;

Status check_nothing_is_left(const DataFolder& folder) {
  std::vector<std::string> attempts = TRY(os::list_folder(folder.records()));
  std::erase_if(attempts, [](const std::string& name) { return !parse_attempt_id(name); });
  if (!attempts.empty()) {
    return fail(Fault::conflict,
                "this node cannot only observe yet: it has {} running or not yet reported, such as "
                "{}. Start it without --observe, and `gpuyard node drain` it until it is drained",
                counted(std::ssize(attempts), "attempt"), attempts.front());
  }
  // A look at cards that are in a book would remove their partitions.
  for (const std::string& name : TRY(os::list_folder(folder.root))) {
    if (!name.starts_with("partitions-") || !name.ends_with(".json")) continue;
    return fail(Fault::conflict,
                "this node cannot only observe yet: {}/{} lists cards that it has partitioned. "
                "Start it without --observe until it has put them back, and that file is gone",
                folder.root, name);
  }
  return {};
}

class Observer {
 public:
  Observer(const Settings& settings, const os::SignalQueue& signals, const os::Doorbell& doorbell)
      : signals_(signals), doorbell_(doorbell), fixed_(bare_inventory(settings, own_cgroups())) {
    fixed_.observing = true;
    if (settings.simulated) return;
    watch_.emplace(DataFolder{settings.data},
                   Hardware{.probes = settings.hardware.probes, .dcgm = settings.hardware.dcgm},
                   CardWatch::Notes::none);
  }

  Failure run(Credentials& credentials) {
    os::log("observing {}; this machine is not changed, and takes no jobs",
            counted(std::ssize(inventory().devices), watch_ ? "card" : "simulated card"));
    const Uplink uplink(credentials, doorbell_);
    while (true) {
      Duration wake_at = os::uptime() + check_interval;
      if (greeted_) wake_at = std::min(wake_at, heartbeat_at_);
      if (watch_) wake_at = std::min(wake_at, watch_->due());
      os::wait_readable({signals_.fd(), doorbell_.fd(), watch_ ? watch_->fd() : -1},
                        wake_at - os::uptime());
      for (const int signal : signals_.take()) {
        if (signal == SIGTERM || signal == SIGINT) _exit(0);
      }
      if (watch_) watch_->advance();
      doorbell_.clear();
      attend(TRY(uplink.connection()));
    }
  }

 private:
  void attend(const std::shared_ptr<Connection>& latest) {
    if (latest != connection_) {
      connection_ = latest;
      greeted_ = false;
      give_up_at_ = os::uptime() + patience_for_welcome;
    }
    if (!connection_) return;
    for (const std::string& json : connection_->take()) {
      if (const auto message = codec::from_json<protocol::ToAgent>(json)) answer(*message);
    }
    if (!greeted_ && os::uptime() > give_up_at_) connection_->close();
    if (greeted_ && os::uptime() >= heartbeat_at_) send({.heartbeat = snapshot()});
  }

  // A job may have been granted just before the node was switched. It must be free to go elsewhere.
  void answer(const protocol::ToAgent& message) {
    if (message.welcome) {
      offset_ = message.welcome->now - os::now();
      greeted_ = true;
      send({.hello = snapshot()});
    }
    if (message.start) turn_down(message.start->attempt, Ending::declined);
    if (message.stop) turn_down(message.stop->attempt, Ending::stopped);
  }

  void turn_down(const AttemptId& attempt, Ending how) const {
    const AttemptEnd end{.at = os::now() + offset_, .how = how, .detail = "the node only observes"};
    send({.report = AttemptReport{.attempt = attempt, .end = end}});
  }

  Inventory inventory() const {
    Inventory inventory = fixed_;
    if (!watch_) return inventory;
    const Cards& cards = watch_->cards();
    inventory.devices = devices::devices_of(cards.all);
    inventory.wiring = cards.wiring;
    inventory.warnings = cards.warnings;
    return inventory;
  }

  protocol::Snapshot snapshot() {
    heartbeat_at_ = os::uptime() + protocol::heartbeat_interval;
    return {.at = os::now() + offset_, .clock = os::since_boot(), .inventory = inventory()};
  }

  void send(const protocol::ToServer& message) const {
    if (greeted_) connection_->send(codec::to_json(message));
  }

  const os::SignalQueue& signals_;
  const os::Doorbell& doorbell_;
  Inventory fixed_;
  std::optional<CardWatch> watch_;  // unless simulated
  std::shared_ptr<Connection> connection_;
  bool greeted_ = false;
  Duration offset_{};      // the server's clock less ours
  Duration give_up_at_{};  // these two are in terms of os::uptime
  Duration heartbeat_at_{};
};

}  // namespace

Failure run_observer(const Settings& settings) {
  const DataFolder folder{settings.data};
  const os::Fd lock = TRY(folder.occupy());
  TRY(check_nothing_is_left(folder));
  Credentials credentials(settings);
  TRY(credentials.load());
  signal(SIGCHLD, SIG_DFL);  // as in run_agent
  const auto signals = TRY(os::SignalQueue::create({SIGTERM, SIGINT, SIGPIPE, SIGXFSZ}));
  const auto doorbell = TRY(os::Doorbell::create());
  return Observer(settings, signals, doorbell).run(credentials);
}

}  // namespace gpuyard::agent
