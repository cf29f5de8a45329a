// One request's way through the gateway: waiting for a replica, being sent, and being sent again.
#pragma once

#include <list>
#include <memory>

#include "gateway/access.h"
#include "gateway/mailbox.h"
#include "gateway/meter.h"
#include "gateway/station.h"

namespace gpuyard::gateway {

inline std::string_view header_in(const net::Fields& headers, std::string_view name) {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

// A request from when it arrives. The network's thread makes it, and then leaves it to ours.
struct Visit {
  explicit Visit(const std::shared_ptr<Mailbox>& mailbox) : claim(mailbox) {}

  net::Request request;
  std::shared_ptr<net::Reply> reply;
  Instant arrived = Instant::clock::now();
  Claim claim;
  std::string secret;
  std::string digest;
  Checked<std::shared_ptr<const Query>> query;  // null on other routes
  bool gone = false;                            // the client has left
  Errand* errand = nullptr;
};

// What errands share.
struct Desk {
  std::shared_ptr<Mailbox> mailbox;
  Lines lines;
  Meter& meter;
  std::list<std::unique_ptr<Errand>> errands;
  std::list<std::unique_ptr<Errand>> finished;    // until the present event has been dealt with
  std::vector<std::shared_ptr<Station>> stirred;  // a replica may have room for one that waits
};

class Errand : public Listener {
 public:
  static void begin(std::unique_ptr<Errand> errand);
  // Gives replicas to those that wait, in their order.
  static void serve_waiting(Station& station, Instant now);
  // For a client that has left.
  static std::function<void()> farewell(const std::shared_ptr<Mailbox>& mailbox,
                                        const std::shared_ptr<Visit>& visit);

  Errand(Desk& desk, std::shared_ptr<Visit> visit, std::shared_ptr<Station> station, Pass pass);

  Seconds age(Instant now) const { return now - visit_->arrived; }
  // Once a second.
  void look_at_the_time(Instant now);
  // Through the pool's fault.
  void fail(const Complaint& complaint);

 protected:
  // Gives the request to `ask`.
  virtual void send() = 0;
  virtual void take(net::Message& answer) = 0;
  // The replica has seen the request, and will not finish it. False if no other can, or need.
  virtual bool prepare_again() = 0;
  // The client has the start of its answer, and will not get the end.
  virtual void break_off(const Complaint& complaint) = 0;
  // Called once, when it ends before it is complete.
  virtual void settle_unfinished(bool client_left) = 0;

  void ask(Outgoing request);
  // For an answer that is no good. False if there is no other replica to try.
  bool try_another();
  void on_cut(Cut how) final;
  void note_progress() { setbacks_ = 0; }
  void note_first_token(Instant now);

  // The answer, whole or in pieces. While the client is behind, the replica is held back.
  void answer(net::Response response);
  void begin_answer(net::Response head);
  void write(std::string bytes);
  bool has_begun() const { return has_begun_; }
  enum class Ending : std::uint8_t { answered, failed, neither };
  void finish(Ending ending);

  Desk& desk_;
  const std::shared_ptr<Visit> visit_;
  const std::shared_ptr<Station> station_;
  const Pass pass_;
  Wish wish_;
  std::shared_ptr<Backend> backend_;  // the last that it was given
  Instant sent_at_;
  std::shared_ptr<Claim> answer_claim_;

 private:
  void on_answer(net::Message& answer) final;
  void seek_replica(bool again);
  void go_to(std::shared_ptr<Backend> backend, Instant now);
  void leave_replica();
  void stop_waiting();
  bool seems_to_hang(Instant now) const;

  const std::optional<std::string> owner_ = station_->spec.team;
  std::list<std::unique_ptr<Errand>>::iterator place_;
  std::optional<std::list<Errand*>::iterator> turn_;  // while it waits
  bool seated_ = false;                               // it counts as in flight
  LineId line_ = 0;
  Instant since_;  // it began to wait, or last heard from its replica
  int tries_ = 0;
  int setbacks_ = 0;  // cuts since it last got any further
  bool has_begun_ = false;
  bool has_first_token_ = false;
  bool has_hung_ = false;
  bool over_ = false;
  std::size_t unmarked_ = 0;  // bytes written since the last mark
  int marks_ = 0;             // that the client has not reached
};

// `set_aside` is what the key's allowance has been charged so far.
void ask_model(Desk& desk, std::shared_ptr<Visit> visit, std::shared_ptr<Station> station,
               Pass pass, std::shared_ptr<const Query> query, std::int64_t set_aside,
               std::string citations);
void relay(Desk& desk, std::shared_ptr<Visit> visit, std::shared_ptr<Station> station, Pass pass,
           std::string path);

}  // namespace gpuyard::gateway
