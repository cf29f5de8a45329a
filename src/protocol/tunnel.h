// The one connection through which the gateway reaches all of a node's replicas. The node dials it,
// so it works behind NAT. It carries many lines, each a TCP connection to one replica.
//
// A frame is its kind, the number of its line and the size of its payload, in 1, 4 and 4 bytes with
// the highest first, and then the payload. Kinds that the reader does not know are passed over.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/duplex.h"
#include "os/poller.h"

namespace gpuyard::protocol {

inline constexpr std::string_view tunnel_protocol = "gpuyard-tunnel/1";
inline constexpr std::string_view tunnel_path = "/api/v1/agent/tunnel";

// A node sends no more on a line than this beyond what the gateway has `taken`, so a slow client
// holds up nobody else. The other way, the gateway's limit on requests is the bound.
inline constexpr std::size_t line_window = 64 << 10;
inline constexpr std::size_t max_tunnel_frame = 256 << 10;

enum class Signal : std::uint8_t {
  // Both ways.
  ping = 1,
  data = 2,
  close = 3,
  // From the node.
  offer = 4,    // all its replicas, a line each: the attempt's id, a space, and its key
  opened = 5,   // the replica has taken the connection
  refused = 6,  // it has not, so it has seen none of the line's bytes
  // To the node.
  open = 7,   // the attempt's id. Data may follow at once
  taken = 8,  // a count of bytes, in decimal
};

// Either end. For one thread, which calls `flush` before it waits.
class Tunnel {
 public:
  using OnFrame = std::function<void(Signal, std::uint32_t line, std::string_view payload)>;

  // The poller reports it under `tag`.
  Tunnel(std::unique_ptr<net::Duplex> duplex, os::Poller& poller, std::uint64_t tag);
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  ~Tunnel() { poller_.remove(duplex_->fd()); }

  void send(Signal signal, std::uint32_t line, std::string_view payload = {});
  void flush();
  std::size_t unsent() const { return outgoing_.size() + duplex_->unsent(); }

  // Both give false once the tunnel is of no more use. Call the second about once a second.
  bool serve(const os::Poller::Event& event, const OnFrame& on_frame);
  bool keep_alive();

 private:
  std::unique_ptr<net::Duplex> duplex_;
  os::Poller& poller_;
  std::uint64_t tag_;
  std::string outgoing_;
  bool awaits_room_ = false;
  int silent_seconds_ = 0;
};

}  // namespace gpuyard::protocol
