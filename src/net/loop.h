// A network thread, and the connections that live on it. Includes Asio, so only for `net`.
#pragma once

#include <utility>  // Boost 1.74's Asio forgets it

// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
// clang-format on
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>

#include "base/result.h"
#include "os/file.h"

namespace gpuyard::net {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Clock = std::chrono::steady_clock;

// Naming the executor spares the cost, at compile time and run time, of Asio's polymorphic one.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using TlsStream = asio::ssl::stream<Socket>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

// Closes the socket, which fails its unfinished operations.
void hang_up(Socket& socket);

// Whatever a loop keeps alive. It is used, and destroyed, only on that loop's thread.
class Resident {
 public:
  virtual ~Resident() = default;
  virtual void on_loop_stopping() = 0;
};

// With one thread to a loop, residents need no locks. Handles held by other threads keep the Loop
// object, which outlasts its thread, and a weak pointer to their resident.
class Loop {
 public:
  static Result<std::shared_ptr<Loop>> start();

  // From any thread. Tasks run in order; once `stop` has been called they are dropped.
  void post(std::function<void()> task);
  // Waits for the task's result. From another thread, and before `stop`.
  Status call(const std::function<Status()>& task);
  // Runs what was posted, ends the residents and, unless called from it, joins the thread.
  // Whoever started the loop must call this, once.
  void stop();
  bool is_this_thread() const { return thread_.get_id() == std::this_thread::get_id(); }

  // The rest is for the loop's own thread.
  Executor executor() { return io_->get_executor(); }
  void admit(std::shared_ptr<Resident> resident);
  void dismiss(const std::shared_ptr<Resident>& resident);
  Result<Socket> adopt(os::Fd socket);
  Result<std::unique_ptr<TlsStream>> adopt(os::Fd socket, SSL_CTX* context);

 private:
  void run();

  std::optional<asio::io_context> io_;
  std::unordered_set<std::shared_ptr<Resident>> residents_;
  std::thread thread_;
  std::mutex mutex_;
  bool stopping_ = false;  // guarded by the mutex
};

}  // namespace gpuyard::net
