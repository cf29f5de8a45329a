// HTTP requests to replicas, each on a line of its node's tunnel. Lines are kept for the next.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/ids.h"
#include "net/message_parser.h"
#include "protocol/tunnel.h"

namespace gpuyard::gateway {

using LineId = std::uint32_t;  // 0 stands for none

// After `on_cut`, or an answer that is done, it hears no more and the line is no longer its own.
class Listener {
 public:
  enum class Cut : std::uint8_t {
    refused,  // the replica has seen nothing of the request
    stale,    // a line that was kept closed without a byte of answer, as idle ones do
    broken,
  };

  virtual ~Listener() = default;
  virtual void on_opened() {}
  // From when the header is done. It may take the body so far.
  virtual void on_answer(net::Message& answer) = 0;
  virtual void on_cut(Cut how) = 0;
};

struct Outgoing {
  std::string_view method;  // empty only to see whether the replica listens
  std::string_view target;
  std::string_view headers;  // whole lines, beside those for the host, the key and the length
  std::string_view body;
  bool on_a_new_line = false;
};

// For the gateway's thread. The poller reports each tunnel under its node's number.
class Lines {
 public:
  explicit Lines(os::Poller& poller) : poller_(poller) {}

  void attach(NodeId node, std::unique_ptr<net::Duplex> duplex);
  void detach(NodeId node);
  void serve(const os::Poller::Event& event);
  void flush();
  void close_idle();
  std::vector<NodeId> keep_alive();  // once a second; gives the nodes that it has given up

  bool reaches(NodeId node, const AttemptId& replica) const;
  // It must be reached. The listener hears nothing before this returns.
  LineId ask(NodeId node, const AttemptId& replica, const Outgoing& request, Listener& listener);
  // Holds the rest of the answer back, or lets it come again.
  void pause(LineId id, bool paused);
  // The replica sees its connection close, which is how an engine is told to stop.
  void hang_up(LineId id);
  // The listener has all that it needs, and the answer is about to end.
  void release(LineId id);

 private:
  struct Door {  // to one replica
    std::string key;
    std::vector<LineId> idle;  // the last to have been used is last
    int unanswered = 0;        // new lines
  };
  struct Link {
    Link(std::unique_ptr<net::Duplex> duplex, os::Poller& poller, NodeId node)
        : tunnel(std::move(duplex), poller, node.number) {}

    protocol::Tunnel tunnel;
    std::map<AttemptId, std::shared_ptr<Door>> doors;
    bool has_unsent = false;
  };
  struct Line {
    NodeId node;
    std::shared_ptr<Door> door;
    Listener* listener = nullptr;
    std::unique_ptr<net::MessageParser> parser;  // none while it is idle
    std::string input;
    std::size_t unconfirmed = 0;
    bool paused = false;
    bool reused = false;
    bool heard = false;  // anything of this answer
    Duration released_at{};
  };

  void send(NodeId node, protocol::Signal signal, LineId id, std::string_view payload = {});
  void on_frame(NodeId node, protocol::Signal signal, LineId id, std::string_view payload);
  void on_offer(Link& link, std::string_view list);
  void on_data(LineId id, Line& line, std::string_view bytes);
  void on_closed(LineId id, bool refused);
  void confirm(LineId id, Line& line);
  Line remove(LineId id);

  os::Poller& poller_;
  std::map<NodeId, Link> links_;
  std::vector<NodeId> unflushed_;
  std::unordered_map<LineId, Line> lines_;
  LineId last_id_ = 0;
};

}  // namespace gpuyard::gateway
