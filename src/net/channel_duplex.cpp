#include "net/channel_duplex.h"

#include <sys/socket.h>

#include <array>
#include <mutex>
#include <utility>

namespace gpuyard::net {
namespace {

constexpr std::size_t most_unread = 2 << 20;

// The bytes wait here. The socket only wakes their reader.
struct Inbox {
  void add(std::string_view message) {
    const std::scoped_lock lock(mutex);
    if (bytes.size() + message.size() > most_unread) return end();
    if (bytes.empty()) ::send(bell.get(), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    bytes += message;
  }
  void end() const { shutdown(bell.get(), SHUT_WR); }

  os::Fd bell;
  std::mutex mutex;
  std::string bytes;
};

class ChannelDuplex final : public Duplex {
 public:
  ChannelDuplex(os::Fd socket, std::shared_ptr<Inbox> inbox, std::shared_ptr<Channel> channel)
      : Duplex(std::move(socket)), inbox_(std::move(inbox)), channel_(std::move(channel)) {}
  ~ChannelDuplex() override { channel_->close(); }

 private:
  void encode(std::string_view bytes, std::string& /*wire*/) override {
    channel_->send(std::string(bytes));
  }
  bool decode(std::string_view /*wire*/) override {
    const std::scoped_lock lock(inbox_->mutex);
    input += std::exchange(inbox_->bytes, {});
    return true;
  }
  void on_finish() override { channel_->close(); }

  std::shared_ptr<Inbox> inbox_;
  std::shared_ptr<Channel> channel_;
};

}  // namespace

Result<std::unique_ptr<Duplex>> grant_websocket(Reply& reply) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail(Fault::unavailable, "the server has too many files open; try again later");
  const auto inbox = std::make_shared<Inbox>();
  inbox->bell = os::Fd(ends[0]);
  auto channel = reply.upgrade({[inbox](const std::string& message) { inbox->add(message); },
                                [inbox](const std::string& /*why*/) { inbox->end(); }});
  return std::make_unique<ChannelDuplex>(os::Fd(ends[1]), inbox, std::move(channel));
}

}  // namespace gpuyard::net
