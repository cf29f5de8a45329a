#include "net/duplex.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "os/system.h"

namespace gpuyard::net {
namespace {

constexpr std::size_t piece_size = 128 << 10;
// Closing a socket that still gets input resets it, and the peer may then miss our last bytes.
constexpr Duration longest_linger = 1min;

bool may_pass(int error) {
  return error == EAGAIN || error == EINTR;
}

// True once `from` has ended and all its bytes have left.
bool pass_on(Duplex& from, Duplex& to) {
  to.send(from.input);
  from.input.clear();
  if (from.ended()) to.finish();
  return from.ended() && to.unsent() == 0;
}

}  // namespace

pollfd Duplex::watch(bool reading) const {
  const int events = (reading && !ended_ ? POLLIN : 0) | (unsent() > 0 ? POLLOUT : 0);
  // A hang-up is reported even if nothing is asked for.
  return {.fd = events == 0 ? -1 : socket_.get(), .events = static_cast<short>(events)};
}

void Duplex::serve(const pollfd& polled) {
  if ((polled.revents & ~POLLIN) != 0) flush();
  if ((polled.revents & ~POLLOUT) != 0 && (polled.events & POLLIN) != 0) receive();
}

void Duplex::send(std::string_view bytes) {
  if (shut_ || finishing_ || bytes.empty()) return;
  const bool waiting = unsent() > 0;
  if (sent_ >= unsent()) output_.erase(0, std::exchange(sent_, 0));
  encode(bytes, output_);
  if (!waiting) flush();
}

void Duplex::finish() {
  if (std::exchange(finishing_, true)) return;
  on_finish();
  flush();
}

bool Duplex::decode(std::string_view wire) {
  input += wire;
  return true;
}

void Duplex::receive() {
  std::array<char, piece_size> buffer;
  const auto size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size < 0 && may_pass(errno)) return;
  ended_ = size <= 0 || !decode(std::string_view(buffer.data(), size));
}

void Duplex::flush() {
  if (unsent() > 0) {
    const auto size = ::send(socket_.get(), &output_[sent_], unsent(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (size < 0 && may_pass(errno)) return;
    shut_ = size < 0;
    sent_ = shut_ ? output_.size() : sent_ + size;
  }
  if (unsent() == 0 && finishing_ && !std::exchange(shut_, true)) shutdown(socket_.get(), SHUT_WR);
}

void relay(Duplex& one, Duplex& other, const RelayTerms& terms) {
  Duration check_at = os::uptime() + terms.check_every;
  Duration leave_at = Duration::max();
  while (true) {
    const bool one_done = pass_on(one, other);
    const bool other_done = pass_on(other, one);
    const Duration now = os::uptime();
    if (one_done || other_done) leave_at = std::min(leave_at, now + longest_linger);
    if ((one_done && other_done) || now >= leave_at) return;
    if (now >= check_at) {
      if (terms.may_go_on && !terms.may_go_on()) return;
      check_at = now + terms.check_every;
    }
    std::array polled = {one.watch(other.unsent() == 0), other.watch(one.unsent() == 0),
                         pollfd{.fd = terms.stop, .events = POLLIN}};
    const Duration wait = std::min(check_at, leave_at) - now;
    poll(polled.data(), polled.size(), static_cast<int>(wait.count()));
    if (polled[2].revents != 0) return;
    one.serve(polled[0]);
    other.serve(polled[1]);
  }
}

}  // namespace gpuyard::net
