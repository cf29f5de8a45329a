// Carries a handler's answer from whichever thread gives it to the connection's own.
#include <future>

#include "net/connection.h"
#include "net/message_text.h"
#include "net/upgrade.h"

namespace gpuyard::net {
namespace {

class PostedReply final : public Reply {
 public:
  PostedReply(std::shared_ptr<Loop> loop, std::weak_ptr<Connection> connection)
      : loop_(std::move(loop)), connection_(std::move(connection)) {}

  ~PostedReply() override {
    if (stage_ != Stage::complete) post([](Connection& connection) { connection.abandon(); });
  }

  void send(Response response) override {
    const std::lock_guard lock(mutex_);
    if (!advance(Stage::open, Stage::complete)) return;
    post([response = std::move(response)](Connection& connection) mutable {
      connection.send(std::move(response));
    });
  }

  void watch(std::function<void()> on_gone) override {
    const auto task = [weak = connection_, on_gone = std::move(on_gone)] {
      const auto connection = weak.lock();
      connection ? connection->watch(on_gone) : on_gone();
    };
    loop_->is_this_thread() ? task() : loop_->post(task);
  }

  void begin(Response head, std::function<void()> on_gone) override {
    const std::lock_guard lock(mutex_);
    if (!advance(Stage::open, Stage::streaming)) return;
    loop_->post([weak = connection_, head = std::move(head), on_gone]() mutable {
      if (const auto connection = weak.lock()) {
        connection->begin(std::move(head), std::move(on_gone));
      } else if (on_gone) {
        on_gone();
      }
    });
  }

  void write(std::string chunk, std::function<void()> on_sent) override {
    const std::lock_guard lock(mutex_);
    if (stage_ != Stage::streaming) return;
    post([chunk = std::move(chunk), on_sent](Connection& connection) mutable {
      connection.write(std::move(chunk), std::move(on_sent));
    });
  }

  void finish() override {
    const std::lock_guard lock(mutex_);
    if (!advance(Stage::streaming, Stage::complete)) return;
    post([](Connection& connection) { connection.finish(); });
  }

  std::shared_ptr<Channel> upgrade(ChannelEvents events) override {
    const std::lock_guard lock(mutex_);
    const auto weak = advance(Stage::open, Stage::complete) ? connection_ : decltype(connection_)();
    return accept_channel(loop_, events, [weak]() -> Result<Upgrade> {
      const auto connection = weak.lock();
      return connection ? connection->upgrade() : fail(Fault::unavailable, "the client has gone");
    });
  }

  Result<std::unique_ptr<Duplex>> hand_over() {
    auto taken = std::make_shared<std::promise<Result<std::unique_ptr<Duplex>>>>();
    auto outcome = taken->get_future();
    {
      const std::lock_guard lock(mutex_);
      if (!advance(Stage::open, Stage::complete)) return invalid("the request is answered already");
      post([taken = std::move(taken)](Connection& connection) {
        taken->set_value(connection.hand_over());
      });
    }
    try {
      return outcome.get();
    } catch (const std::future_error&) {  // the task was dropped
      return fail(Fault::unavailable, "the client has gone");
    }
  }

 private:
  enum class Stage { open, streaming, complete };

  bool advance(Stage from, Stage to) {
    if (stage_ != from) return false;
    stage_ = to;
    return true;
  }

  void post(std::function<void(Connection&)> task) {
    loop_->post([weak = connection_, task = std::move(task)] {
      if (const auto connection = weak.lock()) task(*connection);
    });
  }

  std::shared_ptr<Loop> loop_;
  std::weak_ptr<Connection> connection_;
  // Held while posting, so that nothing follows the end of this answer into the next one. The
  // callbacks are copied, so that what they hold is never destroyed under it.
  std::mutex mutex_;
  Stage stage_ = Stage::open;
};

}  // namespace

std::shared_ptr<Reply> reply_to(std::shared_ptr<Loop> loop, std::weak_ptr<Connection> connection) {
  return std::make_shared<PostedReply>(std::move(loop), std::move(connection));
}

Result<std::unique_ptr<Duplex>> grant_upgrade(Reply& reply, std::string_view protocol) {
  auto duplex = TRY(dynamic_cast<PostedReply&>(reply).hand_over());
  duplex->send(
      response_header(101, {{"connection", "upgrade"}, {"upgrade", std::string(protocol)}}));
  return duplex;
}

}  // namespace gpuyard::net
