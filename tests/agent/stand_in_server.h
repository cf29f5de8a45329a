// A stand-in for the server's end of the agent protocol, with real TLS and no scheduler.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "codec/json.h"
#include "net/server.h"
#include "os/system.h"
#include "protocol/messages.h"
#include "protocol/token_text.h"

namespace gpuyard::agent {

class StandInServer {
 public:
  // What tests set and see.
  struct State {
    Duration certificate_lifetime = 24h;
    Duration clock_ahead{};
    bool node_removed = false;
    int log_status = 200;

    std::vector<std::string> joined_keys;
    int renewals = 0;
    int hellos = 0;
    int uploads = 0;
    Inventory inventory;
    NodeTime clock{};
    std::map<AttemptId, AttemptReport> reports;
    std::set<AttemptId> contradicted;  // reported with another start or end than before
    // As it stood before the message that first told of the end.
    std::map<AttemptId, Inventory> inventory_before_end;
    std::optional<BurnIn> burn_in;
    std::map<AttemptId, std::string> logs;
    std::map<AttemptId, Launch> wanted;  // ordered at every Hello, until they have ended
    std::shared_ptr<net::Channel> channel;
  };

  StandInServer() { listen(); }
  ~StandInServer() { shut_down(); }

  void listen() {
    const auto own = crypto::issue_server(authority_, {std::string(net::pool_server_name)},
                                          os::now(), Duration(24h));
    server_ = net::Server::start(
                  {.listen = {"127.0.0.1", port_},
                   .own = own.value(),
                   .client_authority = authority_.certificate,
                   .refusal =
                       [](int status, std::string why, std::string_view /*target*/) {
                         return refusal(status, std::move(why));
                       }},
                  [this](const net::Request& request, const std::shared_ptr<net::Reply>& reply) {
                    const std::lock_guard lock(mutex_);
                    handle(request, *reply);
                  })
                  .value();
    port_ = server_->port();
  }
  void shut_down() { server_.reset(); }

  std::string url() const { return net::to_url({"127.0.0.1", port_}); }
  std::string token(std::string_view secret = "0123456789abcdef0123456789abcdef") const {
    return protocol::token_text(TokenKind::join,
                                crypto::inspect(authority_.certificate)->fingerprint, secret);
  }

  template <class Action>
  auto with(Action action) {
    const std::lock_guard lock(mutex_);
    return action(state_);
  }
  State state() {
    return with([](State& state) { return state; });
  }

  void start(const Launch& launch) {
    const std::lock_guard lock(mutex_);
    state_.wanted[launch.attempt] = launch;
    send({.start = launch});
  }
  void stop(const AttemptId& id) {
    const std::lock_guard lock(mutex_);
    send({.stop = protocol::Stop{id, 1min}});
  }
  void amend(const Terms& terms) {
    const std::lock_guard lock(mutex_);
    send({.terms = terms});
  }
  void order(const BurnInOrder& burn_in) {
    const std::lock_guard lock(mutex_);
    send({.burn_in = burn_in});
  }

 private:
  static net::Response refusal(int status, std::string message) {
    const protocol::ErrorBody body = {{.code = "refused", .message = std::move(message)}};
    return {.status = status, .body = codec::to_json(body)};
  }

  void handle(const net::Request& request, net::Reply& reply) {
    if (request.path == protocol::join_path) return reply.send(join(request));
    if (!request.peer_name || state_.node_removed) return reply.send(refusal(403, "no such node"));
    if (request.path == protocol::renew_path) {
      ++state_.renewals;
      const auto renew = codec::from_json<protocol::RenewRequest>(request.body);
      return reply.send(certify(*request.peer_name, renew->certificate_request));
    }
    if (request.path.starts_with(protocol::logs_path)) return reply.send(store_log(request));
    welcome(reply);
  }

  net::Response join(const net::Request& request) {
    const auto join = codec::from_json<protocol::JoinRequest>(request.body);
    if (join->token != token()) return refusal(401, "the join token has expired");
    state_.node_removed = false;
    state_.joined_keys.push_back(*crypto::requested_key_fingerprint(join->certificate_request));
    return certify(join->name, join->certificate_request);
  }

  net::Response certify(const std::string& name, const std::string& request) const {
    const auto certificate =
        crypto::issue_client(authority_, request, name, os::now(), state_.certificate_lifetime);
    return {.body = codec::to_json(protocol::Membership{name, "default", certificate.value()})};
  }

  net::Response store_log(const net::Request& request) {
    ++state_.uploads;
    if (state_.log_status != 200) return refusal(state_.log_status, "not now");
    std::string& log =
        state_.logs[*parse_attempt_id(request.path.substr(protocol::logs_path.size()))];
    if (std::stoul(request.query.at("offset")) == log.size()) log += request.body;
    return {.body = codec::to_json(protocol::LogStored{std::ssize(log)})};
  }

  void welcome(net::Reply& reply) {
    const int connection = ++connections_;
    state_.channel = reply.upgrade({.on_message =
                                        [this, connection](const std::string& json) {
                                          const std::lock_guard lock(mutex_);
                                          if (connection == connections_) hear(json);
                                        },
                                    .on_close = [](const std::string& /*why*/) {}});
    send({.welcome = protocol::Welcome{.now = os::now() + state_.clock_ahead}});
  }

  void hear(const std::string& json) {
    const auto message = codec::from_json<protocol::ToServer>(json).value();
    if (message.report) hear(*message.report);
    if (const auto snapshot = message.hello ? message.hello : message.heartbeat) {
      state_.clock = snapshot->clock;
      for (const AttemptReport& report : snapshot->attempts) hear(report);
      state_.inventory = snapshot->inventory;
      if (snapshot->burn_in) state_.burn_in = snapshot->burn_in;
    }
    if (!message.hello) return;
    ++state_.hellos;
    for (const auto& [id, launch] : state_.wanted) send({.start = launch});
  }

  void hear(const AttemptReport& report) {
    const AttemptReport before = std::exchange(state_.reports[report.attempt], report);
    if ((before.started && before.started != report.started) ||
        (before.end && before.end != report.end)) {
      state_.contradicted.insert(report.attempt);
    }
    if (!report.end) return;
    state_.inventory_before_end.emplace(report.attempt, state_.inventory);
    state_.wanted.erase(report.attempt);
    send({.forget = report.attempt});
  }

  void send(const protocol::ToAgent& message) const {
    if (state_.channel) state_.channel->send(codec::to_json(message));
  }

  crypto::Identity authority_ = crypto::create_authority("stand-in", os::now()).value();
  std::uint16_t port_ = 0;
  std::mutex mutex_;
  State state_;
  int connections_ = 0;
  std::unique_ptr<net::Server> server_;
};

}  // namespace gpuyard::agent
