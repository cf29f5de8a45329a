#include "net/connection.h"

#include <sys/socket.h>

#include "base/text.h"
#include "net/message_text.h"
#include "os/system.h"

namespace gpuyard::net {
namespace {

constexpr Duration longest_linger = 5s;
constexpr std::int64_t body_bytes_per_second = 64 << 10;

std::string_view field(const Message& message, std::string_view name) {
  const auto found = message.headers.find(name);
  return found == message.headers.end() ? std::string_view() : found->second;
}

std::optional<std::string> websocket_key(const Message& message) {
  const std::string_view key = field(message, "sec-websocket-key");
  const bool handshake = message.upgrade && message.method == "GET" && message.http_1_1 &&
                         folded(field(message, "upgrade")) == "websocket" &&
                         field(message, "sec-websocket-version") == "13" && key.size() == 24;
  return handshake ? std::optional<std::string>(key) : std::nullopt;
}

}  // namespace

Connection::Connection(std::shared_ptr<Loop> loop, std::shared_ptr<Site> site, Arrival arrival)
    : loop_(std::move(loop)),
      site_(std::move(site)),
      arrival_(std::move(arrival)),
      deadline_(loop_->executor()),
      stall_(loop_->executor()) {}

void Connection::start() {
  loop_->admit(shared_from_this());
  expire_at(Clock::now() + site_->limits.handshake);
  stream_->async_handshake(TlsStream::server, [this, self = shared_from_this()](ErrorCode error) {
    if (phase_ == Phase::closed) return;
    if (!error) return on_handshake();
    phase_ = Phase::lingering;  // so that the alert is read; the handshake's deadline still runs
    ::shutdown(stream_->next_layer().native_handle(), SHUT_WR);
    discard_input();
  });
}

void Connection::on_handshake() {
  arrival_.contexts.reset();
  if (const X509* peer = SSL_get0_peer_certificate(stream_->native_handle())) {
    peer_name_ = crypto::common_name_of(peer);
    peer_expiry_ = crypto::time_of(X509_get0_notAfter(peer));
  }
  await_request(Phase::header);
}

void Connection::await_request(Phase phase) {
  phase_ = phase;
  parser_ = MessageParser::for_request();
  const ServerLimits& limits = site_->limits;
  expire_at(Clock::now() + (phase == Phase::idle ? limits.idle : limits.whole_header));
  if (input_.empty()) return read();
  on_input();
}

void Connection::read() {
  if (std::exchange(reading_, true)) return;
  stream_->async_read_some(asio::buffer(read_buffer_),
                           [this, self = shared_from_this()](ErrorCode error, std::size_t size) {
                             reading_ = false;
                             if (phase_ == Phase::closed) return;
                             if (phase_ == Phase::lingering) return discard_input();
                             if (error) return close();
                             input_.append(read_buffer_.data(), size);
                             if (parser_) return on_input();
                             // The next request has come early. It waits, while we go on watching
                             // for the client to leave.
                             const bool watching = phase_ == Phase::streaming || on_gone_;
                             if (watching && std::ssize(input_) <= site_->limits.header.count)
                               read();
                           });
}

void Connection::on_input() {
  const ServerLimits& limits = site_->limits;
  if (phase_ == Phase::idle) {
    phase_ = Phase::header;
    expire_at(Clock::now() + limits.whole_header);
  }
  const Status parsed = parser_->consume(input_);
  if (!parsed) return refuse(400, text("the request is not HTTP/1.1: {}", parsed.error().message));

  // What the parser leaves of an unfinished request is part of a header, a chunk's or a trailer.
  const Message& message = parser_->message;
  const std::size_t unfinished = message.done ? 0 : input_.size();
  const std::size_t header_size = message.header_done ? std::max(message.header_size, unfinished)
                                                      : message.header_size + unfinished;
  if (std::cmp_greater(header_size, limits.header.count)) {
    return refuse(431, text("the request's header is over {}; send less", limits.header));
  }
  if (!message.header_done) return read();
  if (std::cmp_greater(message.content_length.value_or(message.body.size()), limits.body.count)) {
    return refuse(413, text("the request's body is over {}; send it in parts", limits.body));
  }
  if (message.done) return dispatch();
  on_body_progress();
}

void Connection::on_body_progress() {
  const Message& message = parser_->message;
  if (std::exchange(phase_, Phase::body) == Phase::header) {
    body_began_ = Clock::now();
    if (message.http_1_1 && folded(field(message, "expect")) == "100-continue") {
      queue(response_header(100, {}));
    }
  }
  const std::int64_t size = std::ssize(message.body);
  count_body(size);
  if (size > 0 && site_->body_bytes > site_->limits.bodies_in_all.count) {
    return refuse(503, "the server is reading too many large requests; try again shortly");
  }
  const auto earned = std::chrono::seconds(size / body_bytes_per_second);
  expire_at(body_began_ + site_->limits.whole_body + earned);
  read();
}

void Connection::dispatch() {
  Message& message = parser_->message;
  Result<Request> request = parse_target(message.target);
  if (!request) return refuse(400, request.error().message);

  is_head_ = message.method == "HEAD";
  keep_alive_ = message.keep_alive && message.http_1_1;
  takes_chunks_ = message.http_1_1;
  websocket_key_ = websocket_key(message);
  request->method = std::move(message.method);
  request->headers = std::move(message.headers);
  request->body = std::move(message.body);
  request->peer_address = arrival_.peer_address;
  if (os::now() < peer_expiry_) request->peer_name = peer_name_;
  request->peer_expiry = peer_expiry_;

  parser_.reset();
  input_.shrink_to_fit();  // an answer may stream for minutes, beside thousands of others
  count_body(0);
  phase_ = Phase::waiting;
  deadline_.cancel();
  site_->handler(*std::move(request), reply_to(loop_, weak_from_this()));
}

void Connection::refuse(int status, std::string message) {
  if (parser_) is_head_ = parser_->message.method == "HEAD";
  const std::string target = parser_ ? std::move(parser_->message.target) : "";
  parser_.reset();
  count_body(0);
  keep_alive_ = false;
  phase_ = Phase::waiting;
  Response response = site_->refusal(status, std::move(message), target);
  response.status = status;
  send(std::move(response));
}

void Connection::count_body(std::int64_t size) {
  site_->body_bytes += size - std::exchange(body_counted_, size);
}

void Connection::expire_at(Clock::time_point deadline) {
  deadline_.expires_at(deadline);
  deadline_.async_wait([this, self = shared_from_this()](ErrorCode cancelled) {
    // A wait that had already ended is not cancelled by moving the deadline.
    if (!cancelled && deadline_.expiry() <= Clock::now()) on_deadline();
  });
}

void Connection::on_deadline() {
  switch (phase_) {
    case Phase::header: return refuse(408, "the request's header came too slowly; try again");
    case Phase::body: return refuse(408, "the request's body came too slowly; try again");
    case Phase::idle: return linger();
    case Phase::handshake:
    case Phase::lingering: return close();
    default: return;
  }
}

// Closing a socket with unread input resets it, and the client may then never see our last words.
void Connection::linger() {
  phase_ = Phase::lingering;
  parser_.reset();
  expire_at(Clock::now() + longest_linger);
  SSL_set_shutdown(stream_->native_handle(), SSL_RECEIVED_SHUTDOWN);  // do not wait for theirs
  stream_->async_shutdown([this, self = shared_from_this()](ErrorCode) {
    if (phase_ == Phase::closed) return;
    ::shutdown(stream_->next_layer().native_handle(), SHUT_WR);
    discard_input();
  });
}

void Connection::discard_input() {
  if (std::exchange(reading_, true)) return;
  stream_->next_layer().async_read_some(
      asio::buffer(read_buffer_), [this, self = shared_from_this()](ErrorCode error, std::size_t) {
        reading_ = false;
        if (error || phase_ == Phase::closed) return close();
        discard_input();
      });
}

void Connection::close() {
  if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
  const auto self = shared_from_this();
  loop_->dismiss(self);
  count_body(0);
  deadline_.cancel();
  stall_.cancel();
  if (stream_) hang_up(stream_->next_layer());
  if (const auto on_gone = std::exchange(on_gone_, nullptr)) on_gone();
}

void Connection::on_loop_stopping() {
  on_gone_ = nullptr;  // it is not the client that leaves
  close();
}

}  // namespace gpuyard::net
