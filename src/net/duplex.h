// A connection that carries bytes both ways and never blocks, and the joining of two of them.
#pragma once

#include <poll.h>

#include <functional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "os/file.h"

namespace gpuyard::net {

// For one thread, which polls what `watch` gives and passes the outcome to `serve`. Its user bounds
// the memory: by not reading while `input` is full, and not sending while much is `unsent`.
class Duplex {
 public:
  explicit Duplex(os::Fd socket) : socket_(std::move(socket)) {}
  Duplex(const Duplex&) = delete;
  Duplex& operator=(const Duplex&) = delete;
  virtual ~Duplex() = default;

  int fd() const { return socket_.get(); }
  pollfd watch(bool reading) const;
  // Sends what the socket takes, and adds about 128K at most to `input`.
  void serve(const pollfd& polled);

  // Once the peer has gone, the bytes are dropped.
  void send(std::string_view bytes);
  // The peer sees the end after what has been sent. It may go on sending.
  void finish();

  std::size_t unsent() const { return output_.size() - sent_; }
  bool ended() const { return ended_; }  // no more will be added to `input`

  std::string input;  // its user takes from the front

 protected:
  virtual void encode(std::string_view bytes, std::string& wire) { wire += bytes; }
  // Adds to `input`. False if no more can follow.
  virtual bool decode(std::string_view wire);
  virtual void on_finish() {}

 private:
  void receive();
  void flush();

  os::Fd socket_;
  std::string output_;
  std::size_t sent_ = 0;
  bool finishing_ = false;
  bool shut_ = false;
  bool ended_ = false;
};

struct RelayTerms {
  int stop = -1;  // it ends at once when this is readable
  Duration check_every = 1min;
  std::function<bool()> may_go_on;
};

// Copies each one's input to the other, no faster than that takes it, and passes ends on. Returns
// when both have ended, or a minute after one has and all its bytes have left.
void relay(Duplex& one, Duplex& other, const RelayTerms& terms = {});

}  // namespace gpuyard::net
