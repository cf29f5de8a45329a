// A real server on loopback, with its own authority, and clients both good and rude.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "net/client.h"
#include "net/server.h"
#include "net/sockets.h"
#include "net/tls_socket.h"
#include "os/system.h"

namespace gpuyard::net {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

inline constexpr Duration patience = 30s;

// Carries values from a network thread to the test.
template <class T>
class Inbox {
 public:
  void put(T value) {
    const std::lock_guard lock(mutex_);
    values_.push_back(std::move(value));
    arrived_.notify_all();
  }

  T take() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, patience, [&] { return !values_.empty(); })) {
      throw std::runtime_error("nothing arrived");
    }
    T value = std::move(values_.front());
    values_.pop_front();
    return value;
  }

  bool empty() {
    const std::lock_guard lock(mutex_);
    return values_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<T> values_;
};

inline bool eventually(const std::function<bool()>& condition, Duration within = patience) {
  const Duration deadline = os::uptime() + within;
  while (!condition()) {
    if (os::uptime() > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return unwrap(std::move(result));
}

template <class T>
Error error_of(const Result<T>& result) {
  if (result) throw std::runtime_error("it was expected to fail");
  return result.error();
}

// Sends whatever bytes it is given.
class RawClient {
 public:
  explicit RawClient(const ClientOptions& options)
      : socket_(must(TlsSocket::connect(must(client_context(options)).get(), options))) {
    write("");
  }

  bool write(std::string_view bytes) { return socket_.write(bytes).value_or(false); }
  bool has_news() { return socket_.has_news(); }

  // What arrives until it holds `mark`, or without one until the server hangs up.
  std::string read(std::string_view mark = {}) {
    std::string input;
    while (mark.empty() || input.find(mark) == std::string::npos) {
      if (!socket_.read(input, patience).value_or(false)) break;
    }
    EXPECT_FALSE(socket_.timed_out());
    return input;
  }

 private:
  TlsSocket socket_;
};

class Loopback : public testing::Test {
 protected:
  // "/later" leaves its reply to the test, "/name" gives the peer's, and the rest echo the body.
  Server::Handler usual_handler() {
    return [this](Request request, const std::shared_ptr<Reply>& reply) {
      if (request.path == "/later") return replies.put(reply);
      const bool naming = request.path == "/name";
      Response response{.body = naming ? request.peer_name.value_or("nobody") : request.body};
      requests.put(std::move(request));
      reply->send(std::move(response));
    };
  }

  void start(Server::Handler handler = nullptr) {
    server.reset();
    server = must(Server::start(options, handler ? std::move(handler) : usual_handler()));
    options.listen.port = server->port();
    dialling.server = {"127.0.0.1", server->port()};
  }

  std::unique_ptr<Client> client() const { return must(Client::create(dialling)); }

  Result<Response> ask(std::string path, std::string body = "") const {
    return client()->send({.method = "POST", .path = std::move(path), .body = std::move(body)});
  }

  static crypto::Identity new_authority() {
    return must(crypto::create_authority("lab", os::now()));
  }

  static crypto::Identity server_from(const crypto::Identity& issuer, Time issued = os::now()) {
    return must(crypto::issue_server(
        issuer, {"127.0.0.1", "localhost", std::string(pool_server_name)}, issued, 1h));
  }

  static crypto::Identity node_from(const crypto::Identity& issuer, Time issued = os::now(),
                                    Duration lifetime = 1h) {
    const std::string key = must(crypto::generate_key());
    const std::string request = must(crypto::create_request(key));
    return {key, must(crypto::issue_client(issuer, request, "node-1", issued, lifetime))};
  }

  crypto::Identity authority = new_authority();
  ServerOptions options{.listen = {"127.0.0.1", 0},
                        .own = server_from(authority),
                        .client_authority = authority.certificate};
  ClientOptions dialling{.authority = authority.certificate, .timeout = patience};
  Inbox<Request> requests;
  Inbox<std::shared_ptr<Reply>> replies;
  std::unique_ptr<Server> server;
};

}  // namespace gpuyard::net
