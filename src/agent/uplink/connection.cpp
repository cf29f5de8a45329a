#include "agent/uplink/connection.h"

#include "protocol/messages.h"

namespace gpuyard::agent {
namespace {

constexpr Bytes max_inbox = mib(64);

}  // namespace

Result<std::shared_ptr<Connection>> Connection::open(const net::ClientOptions& options,
                                                     const os::Doorbell& doorbell) {
  auto connection = std::make_shared<Connection>(doorbell);
  Connection* self = connection.get();
  net::ChannelEvents events = {
      .on_message = [self](std::string message) { self->on_message(std::move(message)); },
      .on_close = [self](std::string why) { self->on_close(std::move(why)); }};
  connection->channel_ =
      TRY(net::open_channel(options, std::string(protocol::channel_path), std::move(events)));
  return connection;
}

std::vector<std::string> Connection::take() {
  const std::lock_guard lock(mutex_);
  inbox_bytes_ = 0;
  return std::exchange(inbox_, {});
}

std::optional<std::string> Connection::wait_closed(const std::stop_token& stop, Duration at_most) {
  std::unique_lock lock(mutex_);
  closing_.wait_for(lock, stop, at_most, [this] { return closed_.has_value(); });
  return closed_;
}

void Connection::on_message(std::string message) {
  std::unique_lock lock(mutex_);
  if (closed_) return;
  inbox_bytes_ += std::ssize(message);
  const bool overflowed = inbox_bytes_ > max_inbox.count;
  inbox_.push_back(std::move(message));
  lock.unlock();
  doorbell_.ring();
  // The next connection makes good whatever is dropped with this one.
  if (overflowed) on_close("its orders came faster than they could be carried out");
}

void Connection::on_close(std::string why) {
  const std::lock_guard lock(mutex_);
  if (!closed_) closed_ = std::move(why);
  closing_.notify_all();
}

}  // namespace gpuyard::agent
