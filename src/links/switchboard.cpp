#include "links/switchboard.h"

#include <system_error>
#include <thread>

#include "crypto/secrets.h"
#include "net/channel_duplex.h"
#include "net/upgrade.h"
#include "os/events.h"
#include "os/system.h"
#include "protocol/streams.h"

namespace gpuyard::links {
namespace {

constexpr std::size_t ticket_bytes = 16;

}  // namespace

struct Switchboard::Line {
  std::string ticket;
  Caller caller;
  os::Doorbell cut;
  Duration held_at = os::uptime();
  bool answered = false;  // from then on, only whoever connects it may release it
};

Result<std::string> Switchboard::hold(Caller caller) {
  const auto line = std::make_shared<Line>(
      Line{crypto::random_hex(ticket_bytes), std::move(caller), TRY(os::Doorbell::create())});
  const std::scoped_lock lock(mutex_);
  if (stopping_) return fail(Fault::unavailable, "the server is stopping");
  int of_user = 0;
  int of_node = 0;
  int websockets = 0;
  for (const auto& [_, other] : lines_) {
    of_user += other->caller.user == line->caller.user ? 1 : 0;
    websockets += other->caller.user == line->caller.user && other->caller.websocket ? 1 : 0;
    of_node += other->caller.node == line->caller.node ? 1 : 0;
  }
  if (line->caller.websocket && websockets >= limits_.websockets_of_a_user) {
    return fail(Fault::conflict, "you have {} terminals open, which is the most; close some",
                websockets);
  }
  if (of_user >= limits_.of_a_user) {
    return fail(Fault::conflict, "you have {} streams open, which is the most; close some",
                of_user);
  }
  if (of_node >= limits_.of_a_node || std::ssize(lines_) >= limits_.in_all) {
    return fail(Fault::unavailable, "the {} has as many streams open as it takes; try again later",
                of_node >= limits_.of_a_node ? "job's node" : "server");
  }
  lines_.emplace(line->ticket, line);
  return line->ticket;
}

void Switchboard::withdraw(const std::string& ticket) {
  const std::scoped_lock lock(mutex_);
  const auto found = lines_.find(ticket);
  if (found != lines_.end() && !found->second->answered) lines_.erase(found);
}

Status Switchboard::put_through(NodeId node, const std::string& ticket, net::Reply& reply) {
  std::unique_lock lock(mutex_);
  const auto found = lines_.find(ticket);
  if (found == lines_.end() || found->second->caller.node != node ||
      std::exchange(found->second->answered, true)) {
    return fail(Fault::not_found, "nobody is waiting for this stream");
  }
  const std::shared_ptr<Line> line = found->second;
  lock.unlock();
  Status connected = connect(line, reply);
  if (!connected) release(ticket);
  return connected;
}

// The caller comes first, so that nothing is started for one whose connection is of no use.
Status Switchboard::connect(const std::shared_ptr<Line>& line, net::Reply& reply) {
  net::Reply& waiting = *line->caller.reply;
  auto caller =
      TRY(line->caller.websocket ? net::grant_websocket(waiting)
                                 : net::grant_upgrade(waiting, protocol::stream_protocol));
  auto node = TRY(net::grant_upgrade(reply, protocol::stream_protocol));
  try {
    std::thread([this, line, caller = std::move(caller), node = std::move(node)]() mutable {
      const auto may_go_on = [&] {
        const std::scoped_lock lock(checking_);
        return line->caller.may_go_on();
      };
      net::relay(*caller, *node, {line->cut.fd(), limits_.check_every, may_go_on});
      // Once it is released, the program may end.
      caller.reset();
      node.reset();
      release(line->ticket);
    }).detach();
  } catch (const std::system_error& error) {
    return fail(Fault::internal, "cannot start a thread for a stream: {}", error.what());
  }
  return {};
}

void Switchboard::release(const std::string& ticket) {
  const std::scoped_lock lock(mutex_);
  lines_.erase(ticket);
  released_.notify_all();
}

void Switchboard::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  std::erase_if(lines_, [](const auto& line) { return !line.second->answered; });
  for (const auto& [_, line] : lines_) line->cut.ring();
  released_.wait(lock, [this] { return lines_.empty(); });
}

void Switchboard::tick(Time /*now*/) {
  const std::scoped_lock lock(mutex_);
  const Duration held_by = os::uptime() - limits_.answer;
  std::erase_if(lines_, [&](const auto& entry) {
    const Line& line = *entry.second;
    if (line.answered || line.held_at > held_by) return false;
    line.caller.reply->send(line.caller.if_unanswered);
    return true;
  });
}

}  // namespace gpuyard::links
