#include "agent/uplink/uplink.h"

#include "base/text.h"
#include "os/system.h"

namespace gpuyard::agent {
namespace {

// A connection that ends sooner does not reset the back-off, or two copies of one node that keep
// displacing each other would do so at full speed.
constexpr Duration steady_connection = 250ms;

bool may_pass(const Error& error) {
  return error.fault == Fault::unreachable || error.fault == Fault::unavailable ||
         error.fault == Fault::no_space;
}

}  // namespace

Uplink::Uplink(Credentials& credentials, const os::Doorbell& doorbell)
    : credentials_(credentials),
      doorbell_(doorbell),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Result<std::shared_ptr<Connection>> Uplink::connection() const {
  const std::lock_guard lock(mutex_);
  return connection_;
}

void Uplink::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Status held = connect_and_hold(stop);
    if (held) continue;
    if (!may_pass(held.error())) return publish(Failure(held.error()));
    complain(text("{}; trying again", held.error()));
    std::unique_lock lock(mutex_);
    stopping_.wait_for(lock, stop, backoff_.next(), [] { return false; });
  }
}

// Succeeds if the connection was given up on purpose.
Status Uplink::connect_and_hold(const std::stop_token& stop) {
  const std::shared_ptr<Connection> connection = TRY(connect());
  const Duration connected_at = os::uptime();
  if (!std::exchange(last_complaint_, "").empty()) os::log("connected to the server");
  publish(connection);
  Status held = hold(*connection, stop);
  publish(nullptr);
  connection->close();
  if (os::uptime() - connected_at >= steady_connection) backoff_.reset();
  return held;
}

Result<std::shared_ptr<Connection>> Uplink::connect() {
  if (credentials_.joined()) {
    renew_if_due();
    auto connection = Connection::open(*credentials_.client_options(), doorbell_);
    if (connection) return connection;
    const std::string why = refusal_message(connection.error().message);
    if (connection.error().fault != Fault::unauthenticated) {
      return fail(Fault::unavailable, "{}", why);
    }
    if (!credentials_.can_join()) {
      return fail(Fault::unauthenticated,
                  "the server at {} and this node do not accept each other: {}. If the node was "
                  "removed or its certificate has expired, join again with a new --token",
                  credentials_.joined()->url, why);
    }
    os::log("this node's identity was refused ({}), so it joins again", why);
  }
  TRY(join());
  // A refusal of so new a certificate is taken up, after a pause, by the next try.
  return Connection::open(*credentials_.client_options(), doorbell_)
      .map_error([](const Error& error) {
        return Error{.fault = Fault::unavailable, .message = refusal_message(error.message)};
      });
}

Status Uplink::join() {
  if (const Status joined = credentials_.join(); !joined) {
    return fail(joined.error().fault, "cannot join the pool: {}", joined.error());
  }
  os::log("joined {} as {}", credentials_.joined()->url, quoted(credentials_.joined()->name));
  return {};
}

// Until the connection closes, or there is a newer certificate to connect with.
Status Uplink::hold(Connection& connection, const std::stop_token& stop) {
  Backoff renewing;
  while (!stop.stop_requested()) {
    // The wait does not follow a clock that is set, or a machine that sleeps, so it is kept short.
    const Duration due_in = std::min<Duration>(credentials_.joined()->renew_at - os::now(), 1min);
    if (const auto why = connection.wait_closed(stop, due_in > 0ms ? due_in : renewing.next())) {
      return fail(Fault::unavailable, "lost the server: {}", *why);
    }
    if (renew_if_due()) break;
  }
  return {};
}

bool Uplink::renew_if_due() {
  if (os::now() < credentials_.joined()->renew_at) return false;
  const Status renewed = credentials_.renew();
  if (!renewed && renewed.error().fault != Fault::unreachable) {
    complain(text("cannot renew this node's certificate: {}", renewed.error()));
  }
  return renewed.has_value();
}

void Uplink::publish(Result<std::shared_ptr<Connection>> connection) {
  {
    const std::lock_guard lock(mutex_);
    std::swap(connection_, connection);
  }
  doorbell_.ring();
}

// A server that is down for a day gets one line, not thousands.
void Uplink::complain(const std::string& complaint) {
  if (std::exchange(last_complaint_, complaint) != complaint) os::log_line(complaint);
}

}  // namespace gpuyard::agent
