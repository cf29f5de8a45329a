#include "net/connection.h"
#include "net/message_text.h"
#include "net/tls_duplex.h"

namespace gpuyard::net {
namespace {

constexpr Bytes most_unsent = mib(64);  // of a stream whose writer does not wait for `on_sent`

}  // namespace

void Connection::send(Response response) {
  if (phase_ != Phase::waiting) return;
  phase_ = Phase::flushing;
  on_gone_ = nullptr;
  const bool bodiless = response.status == 204 || response.status == 304;
  response.headers.erase("transfer-encoding");
  if (!is_head_ || !response.headers.contains("content-length"))
    response.headers["content-length"] = std::to_string(response.body.size());
  if (bodiless) response.headers.erase("content-length");
  std::string bytes = header_of(response);
  if (!bodiless && !is_head_) bytes += response.body;
  queue(std::move(bytes));
}

void Connection::watch(std::function<void()> on_gone) {
  if (phase_ == Phase::closed) return on_gone();
  if (phase_ != Phase::waiting) return;
  on_gone_ = std::move(on_gone);
  read();  // which fails when the client leaves
}

void Connection::begin(Response head, std::function<void()> on_gone) {
  if (phase_ != Phase::waiting || is_head_) {
    keep_alive_ = false;
    send(std::move(head));
    if (on_gone) on_gone();  // nobody will read the body
    return;
  }
  phase_ = Phase::streaming;
  on_gone_ = std::move(on_gone);
  head.headers.erase("content-length");
  if (takes_chunks_) head.headers["transfer-encoding"] = "chunked";
  queue(header_of(head));
  read();  // which fails when the client leaves
  if (!head.body.empty()) write(std::move(head.body), nullptr);
}

void Connection::write(std::string chunk, std::function<void()> on_sent) {
  if (phase_ != Phase::streaming) return;
  if (output_size_ > most_unsent.count) return close();
  queue(takes_chunks_ && !chunk.empty() ? as_chunk(chunk) : std::move(chunk), std::move(on_sent));
}

void Connection::finish() {
  if (phase_ != Phase::streaming) return;
  phase_ = Phase::flushing;
  on_gone_ = nullptr;
  queue(takes_chunks_ ? as_chunk("") : "");
}

void Connection::abandon() {
  if (phase_ != Phase::waiting && phase_ != Phase::streaming) return;
  phase_ = Phase::flushing;
  on_gone_ = nullptr;
  // An orderly goodbye would tell an HTTP/1.0 client that its body is whole.
  queue("", [this] { close(); });
}

Result<Upgrade> Connection::upgrade() {
  if (phase_ != Phase::waiting) return fail(Fault::unavailable, "the client has gone");
  if (!websocket_key_ || !input_.empty() || reading_ || writing_) {
    refuse(400, "this path takes only a WebSocket handshake");
    return invalid("the request was no WebSocket handshake");
  }
  Upgrade upgrade{std::move(arrival_.transport), *websocket_key_};
  close();
  return upgrade;
}

Result<std::unique_ptr<Duplex>> Connection::hand_over() {
  if (phase_ != Phase::waiting) return fail(Fault::unavailable, "the client has gone");
  if (!input_.empty() || reading_ || writing_) {
    refuse(400, "nothing may follow a request for an upgrade until it is answered");
    return invalid("the client did not wait for its upgrade");
  }
  SSL_up_ref(stream_->native_handle());
  TlsSession session(stream_->native_handle());
  ErrorCode error;
  os::Fd socket(stream_->next_layer().release(error));
  const auto seat = std::move(arrival_.transport.seat);
  stream_.reset();
  close();
  if (error) return fail(Fault::unavailable, "cannot take over a socket: {}", error.message());
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return tls_duplex(std::move(session), std::move(socket), "", seat);
}

std::string Connection::header_of(Response& response) const {
  response.headers.erase("connection");
  if (!keep_alive_) response.headers["connection"] = "close";
  return response_header(response.status, response.headers);
}

void Connection::queue(std::string bytes, std::function<void()> on_sent) {
  output_size_ += std::ssize(bytes);
  output_.push_back({std::move(bytes), std::move(on_sent)});
  if (!std::exchange(writing_, true)) flush();
}

void Connection::flush() {
  while (phase_ != Phase::closed && !output_.empty() &&
         output_.front().sent == output_.front().bytes.size()) {
    const Output done = std::move(output_.front());
    output_.pop_front();
    output_size_ -= std::ssize(done.bytes);
    if (done.on_sent) done.on_sent();
  }
  if (phase_ == Phase::closed) return;
  if (output_.empty()) return on_flushed();

  stall_.expires_after(site_->limits.stalled_write);
  stall_.async_wait([this, self = shared_from_this()](ErrorCode cancelled) {
    if (!cancelled && writing_ && stall_.expiry() <= Clock::now()) close();
  });
  const Output& next = output_.front();
  stream_->async_write_some(asio::buffer(std::string_view(next.bytes).substr(next.sent)),
                            [this, self = shared_from_this()](ErrorCode error, std::size_t size) {
                              if (error) return close();
                              output_.front().sent += size;
                              flush();
                            });
}

// The next request is not read before this, so a client that never reads cannot pile up answers.
void Connection::on_flushed() {
  writing_ = false;
  stall_.cancel();
  if (phase_ != Phase::flushing) return;
  if (!keep_alive_) return linger();
  await_request(Phase::idle);
}

}  // namespace gpuyard::net
