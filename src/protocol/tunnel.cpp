#include "protocol/tunnel.h"

namespace gpuyard::protocol {
namespace {

constexpr std::size_t header_size = 9;
// Counted in calls of `keep_alive`, so that a pause of our own is not held against the peer.
constexpr int longest_silence = 8;

void put(std::string& out, std::uint32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) out += static_cast<char>(number >> shift);
}

std::uint32_t number_at(std::string_view bytes, std::size_t at) {
  std::uint32_t number = 0;
  for (const char byte : bytes.substr(at, 4))
    number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

}  // namespace

Tunnel::Tunnel(std::unique_ptr<net::Duplex> duplex, os::Poller& poller, std::uint64_t tag)
    : duplex_(std::move(duplex)), poller_(poller), tag_(tag), awaits_room_(true) {
  // It is writable at once, so what came with the upgrade is not left unread.
  poller_.add(duplex_->fd(), tag_, {.read = true, .write = true});
}

void Tunnel::send(Signal signal, std::uint32_t line, std::string_view payload) {
  do {
    const std::string_view piece = payload.substr(0, max_tunnel_frame);
    payload.remove_prefix(piece.size());
    outgoing_ += static_cast<char>(signal);
    put(outgoing_, line);
    put(outgoing_, piece.size());
    outgoing_ += piece;
  } while (!payload.empty());
}

void Tunnel::flush() {
  duplex_->send(outgoing_);
  outgoing_.clear();
  if (outgoing_.capacity() > max_tunnel_frame) outgoing_.shrink_to_fit();
  if (awaits_room_ || duplex_->unsent() == 0) return;
  awaits_room_ = true;
  poller_.change(duplex_->fd(), tag_, {.read = true, .write = true});
}

bool Tunnel::serve(const os::Poller::Event& event, const OnFrame& on_frame) {
  const int happened = (event.readable ? POLLIN : 0) | (event.writable ? POLLOUT : 0);
  duplex_->serve({.events = POLLIN, .revents = static_cast<short>(happened)});
  if (event.readable) silent_seconds_ = 0;
  if (awaits_room_ && duplex_->unsent() == 0) {
    awaits_room_ = false;
    poller_.change(duplex_->fd(), tag_, {.read = true});
  }
  std::string_view rest = duplex_->input;
  while (rest.size() >= header_size) {
    const std::size_t size = number_at(rest, 5);
    if (size > max_tunnel_frame) return false;
    if (rest.size() < header_size + size) break;
    on_frame(static_cast<Signal>(rest[0]), number_at(rest, 1), rest.substr(header_size, size));
    rest.remove_prefix(header_size + size);
  }
  duplex_->input.erase(0, duplex_->input.size() - rest.size());
  return !duplex_->ended();
}

bool Tunnel::keep_alive() {
  send(Signal::ping, 0);
  flush();
  return ++silent_seconds_ <= longest_silence;
}

}  // namespace gpuyard::protocol
