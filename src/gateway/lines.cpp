#include "gateway/lines.h"

#include <algorithm>

#include "base/text.h"
#include "os/system.h"

namespace gpuyard::gateway {
namespace {

using protocol::Signal;

constexpr Duration longest_idle = 3s;  // engines close theirs after 5 s
// A server with a thread for each connection has none for a new one while idle ones hold them all.
constexpr Duration idle_while_others_wait = 50ms;
constexpr std::size_t largest_header = 64 << 10;

}  // namespace

void Lines::attach(NodeId node, std::unique_ptr<net::Duplex> duplex) {
  detach(node);
  links_.try_emplace(node, std::move(duplex), poller_, node);
}

void Lines::detach(NodeId node) {
  if (links_.erase(node) == 0) return;
  std::vector<LineId> cut;
  for (const auto& [id, line] : lines_) {
    if (line.node == node) cut.push_back(id);
  }
  for (const LineId id : cut) {
    if (!lines_.contains(id)) continue;
    if (Listener* listener = remove(id).listener) listener->on_cut(Listener::Cut::broken);
  }
}

void Lines::serve(const os::Poller::Event& event) {
  const NodeId node{static_cast<std::int64_t>(event.tag)};
  const auto link = links_.find(node);
  if (link == links_.end()) return;
  const auto on_each = [this, node](Signal signal, LineId id, std::string_view payload) {
    on_frame(node, signal, id, payload);
  };
  if (!link->second.tunnel.serve(event, on_each)) detach(node);
}

void Lines::flush() {
  for (const NodeId node : unflushed_) {
    const auto link = links_.find(node);
    if (link == links_.end()) continue;
    link->second.has_unsent = false;
    link->second.tunnel.flush();
  }
  unflushed_.clear();
}

std::vector<NodeId> Lines::keep_alive() {
  std::vector<NodeId> silent;
  for (auto& [node, link] : links_) {
    if (!link.tunnel.keep_alive()) silent.push_back(node);
  }
  for (const NodeId node : silent) detach(node);
  return silent;
}

void Lines::close_idle() {
  const Duration now = os::uptime();
  std::vector<LineId> closing;
  for (const auto& [id, line] : lines_) {
    if (line.listener != nullptr) continue;
    const bool in_the_way = line.door->unanswered > 0;
    if (now - line.released_at > (in_the_way ? idle_while_others_wait : longest_idle))
      closing.push_back(id);
  }
  for (const LineId id : closing) hang_up(id);
}

bool Lines::reaches(NodeId node, const AttemptId& replica) const {
  const auto link = links_.find(node);
  return link != links_.end() && link->second.doors.contains(replica);
}

LineId Lines::ask(NodeId node, const AttemptId& replica, const Outgoing& request,
                  Listener& listener) {
  const std::shared_ptr<Door>& door = links_.at(node).doors.at(replica);
  const bool reused = !request.on_a_new_line && !door->idle.empty();
  LineId id = reused ? door->idle.back() : 0;
  if (reused) door->idle.pop_back();
  while (!reused && (id == 0 || lines_.contains(id))) id = ++last_id_;
  Line& line = lines_[id];
  if (!reused) {
    line = {node, door};
    ++door->unanswered;
    send(node, Signal::open, id, to_text(replica));
  }
  line.listener = &listener;
  line.parser = net::MessageParser::for_response(request.method == "HEAD");
  line.reused = reused;
  line.heard = false;
  if (request.method.empty()) return id;

  std::string bytes;
  bytes.reserve(request.target.size() + request.headers.size() + request.body.size() + 160);
  bytes.append(request.method).append(" ").append(request.target);
  bytes.append(" HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer ").append(door->key);
  bytes.append("\r\nContent-Length: ").append(std::to_string(request.body.size())).append("\r\n");
  send(node, Signal::data, id, bytes.append(request.headers).append("\r\n").append(request.body));
  return id;
}

void Lines::pause(LineId id, bool paused) {
  const auto line = lines_.find(id);
  if (line == lines_.end()) return;
  line->second.paused = paused;
  confirm(id, line->second);
}

void Lines::hang_up(LineId id) {
  if (lines_.contains(id)) send(remove(id).node, Signal::close, id);
}

void Lines::release(LineId id) {
  const auto line = lines_.find(id);
  if (line == lines_.end()) return;
  line->second.listener = nullptr;
  line->second.released_at = os::uptime();
  pause(id, false);
}

void Lines::send(NodeId node, Signal signal, LineId id, std::string_view payload) {
  const auto link = links_.find(node);
  if (link == links_.end()) return;
  link->second.tunnel.send(signal, id, payload);
  if (!std::exchange(link->second.has_unsent, true)) unflushed_.push_back(node);
}

void Lines::on_frame(NodeId node, Signal signal, LineId id, std::string_view payload) {
  if (signal == Signal::offer) return on_offer(links_.at(node), payload);
  const auto found = lines_.find(id);
  if (found == lines_.end() || found->second.node != node) return;
  Line& line = found->second;
  if (signal == Signal::data) return on_data(id, line, payload);
  if (signal == Signal::opened && line.listener != nullptr) return line.listener->on_opened();
  if (signal == Signal::close || signal == Signal::refused)
    on_closed(id, signal == Signal::refused);
}

void Lines::on_offer(Link& link, std::string_view list) {
  auto before = std::exchange(link.doors, {});
  for (const std::string_view entry : split(list, '\n')) {
    const auto words = split(entry, ' ');
    const auto replica = parse_attempt_id(words.front());
    if (!replica || words.size() < 2 || printable(words[1]) != words[1]) continue;
    const std::shared_ptr<Door>& known = before[*replica];
    link.doors[*replica] = known ? known : std::make_shared<Door>(Door{std::string(words[1])});
  }
}

void Lines::on_data(LineId id, Line& line, std::string_view bytes) {
  if (!std::exchange(line.heard, true) && !line.reused) --line.door->unanswered;
  line.unconfirmed += bytes.size();
  line.input += bytes;
  bool sound = line.parser && line.unconfirmed <= protocol::line_window &&
               line.parser->consume(line.input).has_value();
  while (sound && line.parser->message.done && line.parser->message.status < 200) {  // only hints
    line.parser = net::MessageParser::for_response(/*answers_head=*/false);
    sound = line.parser->consume(line.input).has_value();
  }
  Listener* const listener = line.listener;
  if (!sound || line.input.size() + line.parser->message.header_size > largest_header) {
    hang_up(id);
    if (listener != nullptr) listener->on_cut(Listener::Cut::broken);
    return;
  }
  confirm(id, line);
  net::Message& answer = line.parser->message;
  const auto parser = answer.done ? std::move(line.parser) : nullptr;  // holds the answer
  if (answer.done && answer.keep_alive && line.input.empty()) {
    release(id);
    line.door->idle.push_back(id);
  } else if (answer.done) {
    hang_up(id);
  }
  if (listener == nullptr) return answer.body.clear();
  if (answer.header_done) listener->on_answer(answer);
}

void Lines::on_closed(LineId id, bool refused) {
  const Line line = remove(id);
  if (line.listener == nullptr) return;
  line.parser->end_of_input();
  if (line.parser->message.done) return line.listener->on_answer(line.parser->message);
  using Cut = Listener::Cut;
  line.listener->on_cut(refused                      ? Cut::refused
                        : line.reused && !line.heard ? Cut::stale
                                                     : Cut::broken);
}

void Lines::confirm(LineId id, Line& line) {
  if (line.paused || line.unconfirmed < protocol::line_window / 4) return;
  send(line.node, Signal::taken, id, std::to_string(std::exchange(line.unconfirmed, 0)));
}

Lines::Line Lines::remove(LineId id) {
  Line line = std::move(lines_.extract(id).mapped());
  if (!line.parser) std::erase(line.door->idle, id);
  if (!line.reused && !line.heard) --line.door->unanswered;
  return line;
}

}  // namespace gpuyard::gateway
