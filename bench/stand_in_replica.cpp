// A STAND-IN for an inference engine, for benchmarks: OpenAI's chat and completions on $PORT, with
// made-up text and no model. It always writes `max_tokens` tokens, one every `pace_ms`, which is a
// field of the request; without that, all at once.
//
//   bench-stand-in-replica [FOLDER]   keeps its `Tally` in FOLDER/PID, where it outlasts a SIGKILL
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <queue>
#include <unordered_map>

#include "plumbing.h"
#include "stand_in_text.h"

namespace bench {
namespace {

using nlohmann::json;

constexpr std::size_t largest_request = 32 << 20;
constexpr std::size_t most_unsent = 1 << 20;  // then an answer waits for its reader
constexpr std::int64_t most_tokens = 1'000'000;

// serving_pool.py reads it.
struct Tally {
  std::int64_t port;
  std::int64_t streams;   // that have sent some of their tokens, and not all
  std::int64_t answered;  // in full
};

Tally& publish_tally(const char* folder, int port) {
  static Tally unpublished;
  if (folder == nullptr) return unpublished;
  const std::string draft = fmt::format("{}/.{}", folder, getpid());
  const int file = open(draft.c_str(), O_RDWR | O_CREAT | O_TRUNC, 0644);
  must(file >= 0 && ftruncate(file, sizeof(Tally)) == 0, draft.c_str());
  void* memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  must(memory != MAP_FAILED, "mmap");
  Tally& tally = *new (memory) Tally{.port = port};
  must(rename(draft.c_str(), fmt::format("{}/{}", folder, getpid()).c_str()) == 0, "rename");
  return tally;
}

struct Answer {
  bool chat = false;
  bool streamed = false;
  bool with_usage = false;
  std::int64_t pace_us = 0;
  std::int64_t wanted = 0;
  std::int64_t written = 0;
  Context context;
  std::string id;
  std::int64_t due_us = 0;

  bool is_open_stream() const { return streamed && written > 0; }
};

// Throws json::exception at what is missing or of the wrong type.
Answer answer_to(const json& request, bool chat) {
  Answer answer{
      .chat = chat,
      .streamed = request.value("stream", false),
      .with_usage = request.contains("stream_options") &&
                    request.at("stream_options").value("include_usage", false),
      .pace_us = std::int64_t{1000} * std::clamp(request.value("pace_ms", 0), 0, 60'000),
      .wanted = std::clamp<std::int64_t>(request.value("max_tokens", 16), 0, most_tokens)};
  if (!chat) {
    answer.context.read(request.at("prompt").get_ref<const std::string&>());
    return answer;
  }
  for (const json& message : request.at("messages")) {
    answer.context.begin_turn(message.at("role").get_ref<const std::string&>());
    answer.context.read(message.at("content").get_ref<const std::string&>());
  }
  if (!request.value("continue_final_message", false)) answer.context.begin_turn("assistant");
  return answer;
}

std::string object(const Answer& answer, std::string_view choices, bool with_usage = false) {
  const std::string_view kind = !answer.chat      ? "text_completion"
                                : answer.streamed ? "chat.completion.chunk"
                                                  : "chat.completion";
  std::string text =
      fmt::format(R"({{"id":"{}","object":"{}","created":{},"model":"stand-in","choices":[{}])",
                  answer.id, kind, std::time(nullptr), choices);
  if (with_usage) {
    const std::int64_t total = answer.context.tokens();
    text +=
        fmt::format(R"(,"usage":{{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{}}})",
                    total - answer.written, answer.written, total);
  }
  return text += '}';
}

std::string choice(std::string_view content, bool last) {
  return fmt::format(R"({{"index":0,{},"finish_reason":{}}})", content,
                     last ? R"("length")" : "null");
}

std::string whole_response(std::string_view status, std::string_view body) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}", status,
      body.size(), body);
}

std::string refusal(std::string_view status, const std::string& why) {
  const json error = {{"error", {{"message", why}, {"type", "invalid_request_error"}}}};
  return whole_response(status, error.dump(-1, ' ', false, json::error_handler_t::replace));
}

struct Peer {
  std::string in;
  std::string out;
  std::optional<Answer> answer;
  bool closes = false;  // once it has been answered
  bool awaits_room = false;

  void event(std::string_view data) {
    fmt::format_to(std::back_inserter(out), "{:x}\r\ndata: {}\n\n\r\n", data.size() + 8, data);
  }
};

class Replica {
 public:
  Replica(int listener, Tally& tally) : listener_(listener), tally_(tally) {
    watch(epoll_, EPOLL_CTL_ADD, listener_, EPOLLIN);
  }

  [[noreturn]] void run() {
    std::array<epoll_event, 256> events{};
    while (true) {
      const auto wait_ms =
          due_.empty() ? -1 : std::max<std::int64_t>(due_.top().first - now_us() + 999, 0) / 1000;
      const int count = epoll_wait(epoll_, events.data(), events.size(), static_cast<int>(wait_ms));
      for (int i = 0; i < count; ++i) {
        if (const int fd = events.at(i).data.fd; fd == listener_) {
          accept_all();
        } else if (Peer& peer = peers_.at(fd); !receive(fd, peer) || !serve(fd, peer)) {
          drop(fd);
        }
      }
      step_those_due();
    }
  }

 private:
  void accept_all() {
    for (int fd = 0; (fd = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
      send_at_once(fd);
      watch(epoll_, EPOLL_CTL_ADD, fd, EPOLLIN);
      peers_[fd];
    }
    must(errno != EMFILE, "accept");
  }

  void drop(int fd) {
    if (const auto& answer = peers_.at(fd).answer; answer && answer->is_open_stream())
      --tally_.streams;
    peers_.erase(fd);
    close(fd);
  }

  bool receive(int fd, Peer& peer) {
    const ssize_t size = read(fd, buffer_.data(), buffer_.size());
    if (size > 0) peer.in.append(buffer_.data(), size);
    return (size > 0 || (size < 0 && errno == EAGAIN)) && peer.in.size() <= largest_request;
  }

  // False if the connection is over.
  bool serve(int fd, Peer& peer) {
    while (!peer.answer && !peer.closes && take_request(fd, peer)) {
    }
    if (!peer.out.empty()) {
      const ssize_t size = write(fd, peer.out.data(), peer.out.size());
      if (size < 0 && errno != EAGAIN) return false;
      peer.out.erase(0, std::max<ssize_t>(size, 0));
    }
    if (const bool left = !peer.out.empty(); std::exchange(peer.awaits_room, left) != left)
      watch(epoll_, EPOLL_CTL_MOD, fd, left ? EPOLLIN | EPOLLOUT : EPOLLIN);
    return !peer.closes || peer.answer || !peer.out.empty();
  }

  bool take_request(int fd, Peer& peer) {
    const std::string_view in = peer.in;
    const auto head_size = in.find("\r\n\r\n");
    if (head_size == std::string_view::npos) return false;
    const Head head(in.substr(0, head_size));
    const std::string_view body = in.substr(head_size + 4, head.content_length());
    if (body.size() < head.content_length()) return false;

    peer.closes = head.closes() || head.chunked();
    const bool chat = head.starts_with("post /v1/chat/completions ");
    if (head.chunked()) {
      peer.out += refusal("411 Length Required", "the stand-in takes no chunked request");
    } else if (chat || head.starts_with("post /v1/completions ")) {
      begin(fd, peer, body, chat);
    } else if (head.starts_with("get /health ")) {
      peer.out += whole_response("200 OK", R"({"status":"ok","stand_in":true})");
    } else {
      peer.out += refusal("404 Not Found", "the stand-in has no such route");
    }
    peer.in.erase(0, head_size + 4 + body.size());
    return true;
  }

  void begin(int fd, Peer& peer, std::string_view body, bool chat) {
    try {
      peer.answer = answer_to(json::parse(body), chat);
    } catch (const json::exception& error) {
      peer.out += refusal("400 Bad Request", error.what());
      return;
    }
    Answer& answer = *peer.answer;
    answer.id = fmt::format("stand-in-{}-{}", started_us_, ++begun_);
    if (answer.streamed) {
      peer.out +=
          "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
          "Transfer-Encoding: chunked\r\n\r\n";
    }
    if (answer.pace_us > 0) return come_back(fd, answer, answer.streamed ? 1 : answer.wanted);
    while (peer.answer) step(peer);
  }

  // All answers of one pace step together, as in an engine's batch.
  void come_back(int fd, Answer& answer, std::int64_t steps) {
    const std::int64_t now = now_us();
    answer.due_us = now - (now - started_us_) % answer.pace_us + steps * answer.pace_us;
    due_.emplace(answer.due_us, fd);
  }

  void step_those_due() {
    for (const std::int64_t now = now_us(); !due_.empty() && due_.top().first <= now;) {
      const auto [at, fd] = due_.top();
      due_.pop();
      const auto found = peers_.find(fd);
      if (found == peers_.end()) continue;
      Peer& peer = found->second;
      if (!peer.answer || peer.answer->due_us != at) continue;  // the number has been used again
      if (peer.out.size() < most_unsent) step(peer);
      if (peer.answer) come_back(fd, *peer.answer, 1);
      if (!serve(fd, peer)) drop(fd);
    }
  }

  void step(Peer& peer) {
    Answer& answer = *peer.answer;
    tally_.streams -= answer.is_open_stream() ? 1 : 0;
    answer.streamed ? write_token(peer, answer) : write_whole(peer, answer);
    if (answer.written < answer.wanted) {
      ++tally_.streams;
    } else {
      ++tally_.answered;
      peer.answer.reset();
    }
  }

  static void write_whole(Peer& peer, Answer& answer) {
    std::string content =
        answer.chat ? R"("message":{"role":"assistant","content":")" : R"("text":")";
    for (; answer.written < answer.wanted; ++answer.written)
      content += answer.context.generate().json;
    content += answer.chat ? "\"}" : "\"";
    peer.out += whole_response("200 OK", object(answer, choice(content, true), true));
  }

  static void write_token(Peer& peer, Answer& answer) {
    if (answer.chat && answer.written == 0)
      peer.event(object(answer, choice(R"("delta":{"role":"assistant","content":""})", false)));
    if (answer.written < answer.wanted) {
      ++answer.written;
      const std::string_view token = answer.context.generate().json;
      const std::string content = answer.chat ? fmt::format(R"("delta":{{"content":"{}"}})", token)
                                              : fmt::format(R"("text":"{}")", token);
      peer.event(object(answer, choice(content, false)));
    }
    if (answer.written < answer.wanted) return;
    peer.event(object(answer, choice(answer.chat ? R"("delta":{})" : R"("text":"")", true)));
    if (answer.with_usage) peer.event(object(answer, "", true));
    peer.event("[DONE]");
    peer.out += "0\r\n\r\n";
  }

  using Due = std::pair<std::int64_t, int>;  // when, and which peer

  const int epoll_ = epoll_create1(0);
  const int listener_;
  const std::int64_t started_us_ = now_us();
  Tally& tally_;
  std::int64_t begun_ = 0;
  std::unordered_map<int, Peer> peers_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::array<char, 64 << 10> buffer_{};
};

int listen_on(int port) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const int on = 1;
  const sockaddr_in address = loopback(port);
  must(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0, "SO_REUSEADDR");
  must(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "bind");
  must(listen(listener, SOMAXCONN) == 0, "listen");
  return listener;
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  const char* variable = std::getenv("PORT");
  const int port = variable == nullptr ? 0 : std::atoi(variable);
  if (port < 1 || port > 65535 || count > 2) {
    std::fputs("usage: PORT=N bench-stand-in-replica [FOLDER]\n", stderr);
    return 2;
  }
  bench::prepare_for_many_sockets();
  const int listener = bench::listen_on(port);
  bench::Replica(listener, bench::publish_tally(words[1], port)).run();
}
