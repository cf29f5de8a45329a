#include "net/websocket.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/ssl.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <deque>
#include <future>

#include "base/text.h"
#include "net/client.h"
#include "net/message_text.h"
#include "net/sockets.h"
#include "net/tls.h"

namespace gpuyard::net {
namespace {

namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;

constexpr Bytes largest_message = mib(8);
constexpr Bytes most_unsent = mib(64);
constexpr Duration ping_interval = 10s;
constexpr Duration longest_silence = 30s;
constexpr Duration longest_goodbye = 5s;
constexpr Duration longest_goodbye_when_destroyed = 1s;
constexpr std::size_t piece_size = 64 << 10;

// Either end. Beast's own timeouts stay off: their pings do not keep the TLS stream alive.
class WebSocket final : public Resident, public std::enable_shared_from_this<WebSocket> {
 public:
  WebSocket(std::shared_ptr<Loop> loop, Transport transport, ChannelEvents events)
      : loop_(std::move(loop)),
        transport_(std::move(transport)),
        events_(std::move(events)),
        socket_(*transport_.stream),
        timer_(loop_->executor()) {
    socket_.read_message_max(0);  // Beast would wait for a goodbye before telling us
    socket_.write_buffer_bytes(16 << 10);
    socket_.control_callback([this](auto /*kind*/, auto /*payload*/) { heard_ = Clock::now(); });
  }

  void accept(const std::string& key) {
    loop_->admit(shared_from_this());
    http::request<http::empty_body> request(http::verb::get, "/", 11);
    request.set(http::field::host, "gpuyard");
    request.set(http::field::connection, "upgrade");
    request.set(http::field::upgrade, "websocket");
    request.set(http::field::sec_websocket_version, "13");
    request.set(http::field::sec_websocket_key, key);
    after(longest_silence, [this] { end("the peer did not take the handshake"); });
    socket_.async_accept(request, [this, self = shared_from_this()](ErrorCode error) {
      if (error) return end(error);
      run();
    });
  }

  // Calls `done` once. If that is with an error, no event follows.
  void connect(const ClientOptions& options, const std::string& path,
               std::function<void(Status)> done) {
    loop_->admit(shared_from_this());
    after(options.timeout, [this] { hang_up(tcp()); });
    const auto conclude = [this, done](const Status& status) {
      if (!status) {
        events_ = {};
        end("");
      }
      done(status);
      if (status) run();
    };
    transport_.stream->async_handshake(
        TlsStream::client, [this, self = shared_from_this(), server = options.server, path,
                            conclude](ErrorCode error) {
          if (error) return conclude(failure(error, server, Fault::unreachable));
          ask_for_upgrade(server, path, conclude);
        });
  }

  void send(std::string message) {
    if (closing_ || ended_) return;
    unsent_ += std::ssize(message);
    if (unsent_ > most_unsent.count) return end(text("the peer left {} unread", most_unsent));
    output_.push_back(std::move(message));
    write_next();
  }

  // Sends what is queued, and then a goodbye.
  void close() {
    if (ended_ || std::exchange(closing_, true)) return;
    after(longest_goodbye, [this] { end("closed at this end"); });
    write_next();
  }

  void on_loop_stopping() override { end("closed at this end"); }

 private:
  void ask_for_upgrade(const Address& server, const std::string& path,
                       std::function<void(Status)> done) {
    const auto answer = std::make_shared<websocket::response_type>();
    socket_.async_handshake(
        *answer, host_field(server), path,
        [this, self = shared_from_this(), answer, server, done](ErrorCode error) {
          if (!error) return done({});
          if (error != websocket::error::upgrade_declined) {
            return done(failure(error, server, Fault::unavailable));
          }
          const unsigned status = answer->result_int();
          if (status == 401 || status == 403) {
            return done(fail(Fault::unauthenticated, "{}", answer->body()));
          }
          done(fail(Fault::unavailable, "{} opened no channel, and answered {}: {}", to_url(server),
                    status, quoted(answer->body())));
        });
  }

  Failure failure(ErrorCode error, const Address& server, Fault fault) {
    if (error.category() == asio::error::get_ssl_category()) {
      return tls_failure(transport_.stream->native_handle(), error.value(), server, fault);
    }
    const bool timed_out = !tcp().is_open();
    return fail(fault, "cannot open a channel to {}: {}", to_url(server),
                timed_out ? "it did not answer in time" : error.message());
  }

  void run() {
    if (ended_) return;
    open_ = true;
    heard_ = pinged_ = Clock::now();
    if (!closing_) watch();
    read();
    write_next();
  }

  // In pieces, so that a long message on a slow link counts as a sign of life.
  void read() {
    socket_.async_read_some(
        input_, piece_size, [this, self = shared_from_this()](ErrorCode error, auto) {
          if (error || ended_) return end(error);
          heard_ = Clock::now();
          if (std::cmp_greater(input_.size(), largest_message.count)) {
            return end(text("the peer sent a message over {}", largest_message));
          }
          if (socket_.is_message_done()) deliver();
          read();
        });
  }

  void deliver() {
    std::string message(static_cast<const char*>(input_.data().data()), input_.size());
    input_.clear();
    if (input_.capacity() > 2 * piece_size) input_.shrink_to_fit();
    if (!closing_ && events_.on_message) events_.on_message(std::move(message));
  }

  void write_next() {
    if (!open_ || ended_ || writing_ || (output_.empty() && !closing_)) return;
    writing_ = true;
    if (output_.empty()) {
      return socket_.async_close(
          websocket::close_code::normal,
          [this, self = shared_from_this()](ErrorCode error) { end(error); });
    }
    // A text frame that is not UTF-8 would make the peer hang up.
    socket_.text(is_utf8(output_.front()));
    socket_.async_write(asio::const_buffer(asio::buffer(output_.front())),
                        [this, self = shared_from_this()](ErrorCode error, std::size_t) {
                          if (error) return end(error);
                          unsent_ -= std::ssize(output_.front());
                          output_.pop_front();
                          writing_ = false;
                          write_next();
                        });
  }

  void watch() {
    const auto now = Clock::now();
    if (now >= heard_ + longest_silence) {
      return end(text("the peer answered nothing for {}", duration_text(longest_silence)));
    }
    if (now >= pinged_ + ping_interval) {
      pinged_ = now;
      if (!std::exchange(pinging_, true)) {
        socket_.async_ping({}, [this, self = shared_from_this()](ErrorCode) { pinging_ = false; });
      }
    }
    after(std::min(heard_ + longest_silence, pinged_ + ping_interval) - now, [this] { watch(); });
  }

  // Replaces whatever was due.
  void after(Clock::duration delay, std::function<void()> action) {
    timer_.expires_after(delay);
    timer_.async_wait([this, self = shared_from_this(), action = std::move(action),
                       due = timer_.expiry()](ErrorCode cancelled) {
      if (!cancelled && !ended_ && timer_.expiry() == due) action();
    });
  }

  Socket& tcp() { return transport_.stream->next_layer(); }

  void end(ErrorCode error) {
    if (closing_) return end("closed at this end");
    if (error == websocket::error::closed) return end("closed by the peer");
    if (error == asio::ssl::error::stream_truncated) return end("the connection was cut");
    end(text("the connection broke: {}", error.message()));
  }

  void end(std::string why) {
    if (std::exchange(ended_, true)) return;
    const auto self = shared_from_this();
    loop_->dismiss(self);
    timer_.cancel();
    hang_up(tcp());
    const ChannelEvents events = std::exchange(events_, {});
    if (events.on_close) events.on_close(std::move(why));
  }

  std::shared_ptr<Loop> loop_;
  Transport transport_;
  ChannelEvents events_;
  websocket::stream<TlsStream&, /*deflateSupported=*/false> socket_;
  boost::beast::flat_buffer input_;
  std::deque<std::string> output_;
  std::int64_t unsent_ = 0;
  Timer timer_;
  Clock::time_point heard_;
  Clock::time_point pinged_;
  bool open_ = false;
  bool writing_ = false;
  bool pinging_ = false;
  bool closing_ = false;
  bool ended_ = false;
};

// Carries calls from any thread to a WebSocket on its own.
class PostedChannel : public Channel {
 public:
  explicit PostedChannel(std::shared_ptr<Loop> its_loop) : loop(std::move(its_loop)) {}

  void send(std::string message) override {
    loop->post([target = target, message = std::move(message)]() mutable {
      if (const auto socket = target->lock()) socket->send(std::move(message));
    });
  }

  void close() override {
    loop->post([target = target] {
      if (const auto socket = target->lock()) socket->close();
    });
  }

  const std::shared_ptr<Loop> loop;
  // Set and read on the loop's thread only.
  const std::shared_ptr<std::weak_ptr<WebSocket>> target =
      std::make_shared<std::weak_ptr<WebSocket>>();
};

// A client's channel, which has the loop to itself.
class DialledChannel final : public PostedChannel {
 public:
  using PostedChannel::PostedChannel;

  ~DialledChannel() override {
    close();
    if (closed_.valid() && !loop->is_this_thread())
      closed_.wait_for(longest_goodbye_when_destroyed);
    loop->stop();
  }

  Status connect(os::Fd dialled, SSL_CTX* context, const ClientOptions& options,
                 const std::string& path, ChannelEvents events) {
    const auto closed = std::make_shared<std::promise<void>>();
    const auto connected = std::make_shared<std::promise<Status>>();
    auto outcome = connected->get_future();
    auto goodbye = closed->get_future();
    events.on_close = [closed, on_close = std::move(events.on_close)](std::string why) {
      if (on_close) on_close(std::move(why));
      closed->set_value();
    };
    TRY(loop->call([&]() -> Status {
      Transport transport{.stream = TRY(loop->adopt(std::move(dialled), context))};
      TRY(expect_server(transport.stream->native_handle(), options));
      const auto socket =
          std::make_shared<WebSocket>(loop, std::move(transport), std::move(events));
      *target = socket;
      socket->connect(options, path,
                      [connected](Status status) { connected->set_value(std::move(status)); });
      return {};
    }));
    TRY(outcome.get());
    closed_ = std::move(goodbye);
    return {};
  }

 private:
  std::future<void> closed_;
};

}  // namespace

std::shared_ptr<Channel> accept_channel(const std::shared_ptr<Loop>& loop,
                                        const ChannelEvents& events,
                                        std::function<Result<Upgrade>()> take) {
  auto channel = std::make_shared<PostedChannel>(loop);
  loop->post([loop, events, take = std::move(take), target = channel->target] {
    Result<Upgrade> upgrade = take();
    if (!upgrade) {
      if (events.on_close) events.on_close(upgrade.error().message);
      return;
    }
    const auto socket = std::make_shared<WebSocket>(loop, std::move(upgrade->transport), events);
    *target = socket;
    socket->accept(upgrade->key);
  });
  return channel;
}

Result<std::unique_ptr<Channel>> open_channel(const ClientOptions& options, const std::string& path,
                                              ChannelEvents events) {
  TRY(request_header({.path = path}, options.server));  // only to check the path
  const TlsContext context = TRY(client_context(options));
  os::Fd dialled = TRY(dial(options.server, options.timeout));
  auto channel = std::make_unique<DialledChannel>(TRY(Loop::start()));
  TRY(channel->connect(std::move(dialled), context.get(), options, path, std::move(events)));
  return channel;
}

}  // namespace gpuyard::net
