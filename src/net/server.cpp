#include "net/server.h"

#include <vector>

#include "net/connection.h"
#include "net/sockets.h"

namespace gpuyard::net {
namespace {

constexpr int network_threads = 2;
constexpr Duration pause_without_descriptors = 50ms;

Response plain_refusal(int status, std::string message, std::string_view /*target*/) {
  return {status, {{"content-type", "text/plain; charset=utf-8"}}, std::move(message) + "\n"};
}

// Hands each new connection to `on_accepted`.
class Listener final : public Resident, public std::enable_shared_from_this<Listener> {
 public:
  Listener(Socket socket, std::function<void(Accepted)> on_accepted)
      : socket_(std::move(socket)),
        pause_(socket_.get_executor()),
        on_accepted_(std::move(on_accepted)) {}

  // One at a time, so that a flood of new connections cannot starve the thread's old ones.
  void accept_next() {
    if (!socket_.is_open()) return;
    const auto again = [self = shared_from_this()](ErrorCode) { self->accept_next(); };
    auto accepted = accept_from(socket_.native_handle());
    if (!accepted) {
      // Clients wait in the kernel's backlog until descriptors come free.
      pause_.expires_after(pause_without_descriptors);
      return pause_.async_wait(again);
    }
    if (*accepted) on_accepted_(**std::move(accepted));
    socket_.async_wait(Socket::wait_read, again);
  }

  void on_loop_stopping() override { hang_up(socket_); }

 private:
  Socket socket_;
  Timer pause_;
  std::function<void(Accepted)> on_accepted_;
};

class TlsServer final : public Server {
 public:
  TlsServer(const ServerOptions& options, Handler handler)
      : site_(std::make_shared<Site>()), client_authority_(options.client_authority) {
    site_->limits = options.limits;
    site_->handler = std::move(handler);
    site_->refusal = options.refusal ? options.refusal : plain_refusal;
  }

  // The listener's loop is the first, so nothing new arrives while the others stop.
  ~TlsServer() override {
    for (const auto& loop : loops_) loop->stop();
  }

  Status listen(const Address& address) {
    os::Fd socket = TRY(listen_on(address));
    port_ = local_port(socket.get());
    while (loops_.size() < network_threads) loops_.push_back(TRY(Loop::start()));
    return loops_.front()->call([&]() -> Status {
      Socket adopted = TRY(loops_.front()->adopt(std::move(socket)));
      const auto listener = std::make_shared<Listener>(
          std::move(adopted), [this](Accepted accepted) { welcome(std::move(accepted)); });
      loops_.front()->admit(listener);
      listener->accept_next();
      return {};
    });
  }

  std::uint16_t port() const override { return port_; }

  Status replace_identities(const crypto::Identity& own,
                            const std::optional<crypto::Identity>& outside) override {
    auto contexts =
        std::make_shared<ServerContexts>(TRY(server_contexts(own, outside, client_authority_)));
    const std::lock_guard lock(mutex_);
    contexts_ = std::move(contexts);
    return {};
  }

 private:
  std::shared_ptr<const ServerContexts> contexts() {
    const std::lock_guard lock(mutex_);
    return contexts_;
  }

  void welcome(Accepted accepted) {
    if (seats_.use_count() - 1 >= site_->limits.connections) return;
    const auto& loop = loops_[arrivals_++ % loops_.size()];
    // A task must be copyable, and a descriptor is not.
    loop->post([loop, site = site_, contexts = contexts(), seat = seats_,
                accepted = std::make_shared<Accepted>(std::move(accepted))] {
      auto stream = loop->adopt(std::move(accepted->socket), contexts->usual.get());
      if (!stream) return;
      Arrival arrival{{*std::move(stream), seat}, accepted->peer_address, contexts};
      std::make_shared<Connection>(loop, site, std::move(arrival))->start();
    });
  }

  std::shared_ptr<Site> site_;
  std::string client_authority_;
  std::vector<std::shared_ptr<Loop>> loops_;
  std::uint16_t port_ = 0;
  std::size_t arrivals_ = 0;
  std::shared_ptr<void> seats_ = std::make_shared<char>();  // each connection holds a copy
  std::mutex mutex_;
  std::shared_ptr<const ServerContexts> contexts_;  // guarded by the mutex
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(const ServerOptions& options, Handler handler) {
  auto server = std::make_unique<TlsServer>(options, std::move(handler));
  TRY(server->replace_identities(options.own, options.outside));
  TRY(server->listen(options.listen));
  return server;
}

}  // namespace gpuyard::net
