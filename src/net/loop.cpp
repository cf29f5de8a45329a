#include "net/loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <future>
#include <tuple>

#include "os/poller.h"

namespace gpuyard::net {

void hang_up(Socket& socket) {
  ErrorCode error;
  std::ignore = socket.close(error);
}

Result<std::shared_ptr<Loop>> Loop::start() {
  try {
    auto loop = std::make_shared<Loop>();
    // Told that it has one thread, Asio would let other threads' posts overtake that thread's own.
    loop->io_.emplace();
    // Asio opens its own descriptors for its first timer or socket, when none might be left.
    Timer(loop->executor()).cancel();
    loop->thread_ = std::thread([loop] { loop->run(); });
    return loop;
  } catch (const std::runtime_error& error) {
    return fail(Fault::unreachable, "cannot start a network thread: {}; check `ulimit -a`",
                error.what());
  }
}

void Loop::run() {
  // Signals are for the program's own threads, which may block them only after this has started.
  os::block_signals();
  {
    const auto until_stopped = asio::make_work_guard(*io_);
    io_->run();
  }
  {
    const std::lock_guard until_stop_has_posted(mutex_);
  }
  io_.reset();  // and with it the unfinished operations, which hold the last of the residents
}

void Loop::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (!stopping_) asio::post(*io_, std::move(task));
}

Status Loop::call(const std::function<Status()>& task) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  post([&task, outcome] { outcome->set_value(task()); });
  return outcome->get_future().get();
}

void Loop::stop() {
  const std::function<void()> last_task = [this] {
    for (const auto& resident : std::exchange(residents_, {})) resident->on_loop_stopping();
    io_->stop();
  };
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    asio::post(*io_, last_task);
  }
  if (is_this_thread()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void Loop::admit(std::shared_ptr<Resident> resident) {
  residents_.insert(std::move(resident));
}

void Loop::dismiss(const std::shared_ptr<Resident>& resident) {
  residents_.erase(resident);
}

Result<Socket> Loop::adopt(os::Fd socket) {
  Socket adopted(executor());
  ErrorCode error;
  // The family matters only to calls that we do not make.
  if (adopted.assign(asio::ip::tcp::v6(), socket.get(), error)) {
    return fail(Fault::unreachable, "cannot watch a socket: {}", error.message());
  }
  std::construct_at(&socket);  // forgets the descriptor, which Asio now owns
  return adopted;
}

Result<std::unique_ptr<TlsStream>> Loop::adopt(os::Fd socket, SSL_CTX* context) {
  Socket adopted = TRY(adopt(std::move(socket)));
  SSL_CTX_up_ref(context);
  asio::ssl::context borrowed(context);
  try {
    return std::make_unique<TlsStream>(std::move(adopted), borrowed);
  } catch (const boost::system::system_error& error) {
    return fail(Fault::unreachable, "cannot start TLS: {}", error.what());
  }
}

}  // namespace gpuyard::net
