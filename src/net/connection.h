// The server's end of one HTTPS connection: its requests, one after another, and their limits.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>

#include "net/duplex.h"
#include "net/loop.h"
#include "net/message_parser.h"
#include "net/server.h"
#include "net/tls.h"
#include "net/websocket.h"

namespace gpuyard::net {

// What all of a server's connections share.
struct Site {
  ServerLimits limits;
  Server::Handler handler;
  Refusal refusal;
  std::atomic<std::int64_t> body_bytes = 0;  // being read
};

struct Arrival {
  Transport transport;
  std::string peer_address;
  std::shared_ptr<const ServerContexts> contexts;
};

class Connection final : public Resident, public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<Loop> loop, std::shared_ptr<Site> site, Arrival arrival);

  void start();
  void on_loop_stopping() override;

  // As in Reply.
  void send(Response response);
  void watch(std::function<void()> on_gone);
  void begin(Response head, std::function<void()> on_gone);
  void write(std::string chunk, std::function<void()> on_sent);
  void finish();
  void abandon();
  Result<Upgrade> upgrade();
  Result<std::unique_ptr<Duplex>> hand_over();  // with the request still unanswered

 private:
  enum class Phase {
    handshake,
    idle,
    header,
    body,
    waiting,    // for the handler's answer
    streaming,  // between `begin` and `finish`
    flushing,   // the answer is complete, but has not all left
    lingering,
    closed,
  };

  struct Output {
    std::string bytes;
    std::function<void()> on_sent;
    std::size_t sent = 0;
  };

  // Taking requests, in connection.cpp.
  void on_handshake();
  void await_request(Phase phase);
  void read();
  void on_input();
  void on_body_progress();
  void dispatch();
  void refuse(int status, std::string message);
  void count_body(std::int64_t size);
  void expire_at(Clock::time_point deadline);
  void on_deadline();
  void linger();
  void discard_input();
  void close();

  // Answering them, in connection_output.cpp.
  std::string header_of(Response& response) const;
  void queue(std::string bytes, std::function<void()> on_sent = nullptr);
  void flush();
  void on_flushed();

  std::shared_ptr<Loop> loop_;
  std::shared_ptr<Site> site_;
  Arrival arrival_;
  std::unique_ptr<TlsStream>& stream_ = arrival_.transport.stream;  // null after an upgrade
  Phase phase_ = Phase::handshake;
  std::optional<std::string> peer_name_;
  Time peer_expiry_;

  std::array<char, 8 << 10> read_buffer_;
  std::string input_;
  bool reading_ = false;
  std::unique_ptr<MessageParser> parser_;
  Clock::time_point body_began_;
  std::int64_t body_counted_ = 0;  // our part of the site's body_bytes
  Timer deadline_;

  // Of the request being answered.
  bool is_head_ = false;
  bool keep_alive_ = false;
  bool takes_chunks_ = false;
  std::optional<std::string> websocket_key_;
  std::function<void()> on_gone_;

  std::deque<Output> output_;
  std::int64_t output_size_ = 0;
  bool writing_ = false;
  Timer stall_;
};

// The handle through which any thread answers the connection's present request.
std::shared_ptr<Reply> reply_to(std::shared_ptr<Loop> loop, std::weak_ptr<Connection> connection);

}  // namespace gpuyard::net
