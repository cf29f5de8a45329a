// A client for stand-in replicas behind a gateway on loopback. It sends a request for each line of
// its input at once, never retries, and checks every answer's text byte for byte.
//
//   OPENAI_API_KEY=KEY bench-player PORT CA_FILE MODEL
//
// A line in:  NUMBER CHAT STREAMED ASKS_USAGE PROMPT_TOKENS OUTPUT_TOKENS PACE_MS
// A line out: NUMBER TOKENS SENT_US FIRST_US ENDED_US LONGEST_GAP_US [WHAT WENT WRONG]
// At the line "hang up" it does so, and judges what has come of each answer.
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <unordered_map>

#include "plumbing.h"
#include "stand_in_text.h"

namespace bench {
namespace {

using nlohmann::json;

constexpr std::int64_t second_us = 1'000'000;
constexpr std::int64_t patience_us = 120 * second_us;     // beyond what the pace asks for
constexpr std::int64_t longest_idle_us = 20 * second_us;  // well before the server would close it

struct Order {
  std::int64_t number = 0;
  bool chat = false;
  bool streamed = false;
  bool asks_usage = false;
  std::int64_t prompt_tokens = 0;
  std::int64_t output_tokens = 0;
  int pace_ms = 0;
};

// One request, and the judging of its answer.
class Exchange {
 public:
  explicit Exchange(const Order& order) : order_(order) {}

  std::string request(std::string_view model, std::string_view key) {
    Context source;
    source.read(std::to_string(order_.number));
    Context context;
    if (order_.chat) context.begin_turn("user");
    std::string prompt;
    for (std::int64_t i = 0; i < order_.prompt_tokens; ++i) {
      const Token& token = source.generate();
      context.read(token.text);
      prompt += token.json;
    }
    if (order_.chat) context.begin_turn("assistant");
    for (std::int64_t i = 0; i < order_.output_tokens; ++i) expected_ += context.generate().text;

    const std::string body = fmt::format(
        R"({{"model":"{}","max_tokens":{},"pace_ms":{},"stream":{},{}{}{}{}}})", model,
        order_.output_tokens, order_.pace_ms, order_.streamed,
        order_.streamed && order_.asks_usage ? R"("stream_options":{"include_usage":true},)" : "",
        order_.chat ? R"("messages":[{"role":"user","content":")" : R"("prompt":")", prompt,
        order_.chat ? "\"}]" : "\"");
    return fmt::format(
        "POST /v1/{}completions HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {}\r\n"
        "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
        order_.chat ? "chat/" : "", key, body.size(), body);
  }

  // True once the response has ended.
  bool take(std::string_view bytes) {
    wire_ += bytes;
    if (!head_) {
      const auto size = wire_.find("\r\n\r\n");
      if (size == std::string::npos) return false;
      head_.emplace(std::string_view(wire_).substr(0, size));
      status_ = std::atoi(wire_.c_str() + std::min(wire_.find(' '), size));
      wire_.erase(0, size + 4);
    }
    const bool ended = head_->chunked() ? take_chunks() : take_whole();
    if (status_ == 200 && order_.streamed) take_events();
    if (ended) judge();
    return ended;
  }

  bool keeps_the_connection() const { return !head_->closes(); }
  bool is_overdue(std::int64_t now) const {
    const auto steps = order_.streamed ? 1 : order_.output_tokens;
    return now > std::max(sent_us_, last_us_) + steps * order_.pace_ms * 1000 + patience_us;
  }

  // The first fault stands.
  void fail(std::string_view why) {
    if (!fault_.empty()) return;
    fault_ = why.substr(0, 400);
    std::ranges::replace(fault_, '\n', ' ');
  }

  void judge_so_far() {
    if (text_.empty()) return fail("no token had come");
    longest_gap_us_ = std::max(longest_gap_us_, now_us() - last_us_);
    if (!expected_.starts_with(text_)) fail("the wrong text");
  }

  void report() const {
    fmt::print("{} {} {} {} {} {} {}\n", order_.number, std::ranges::count(text_, ' '), sent_us_,
               first_us_, now_us(), longest_gap_us_, fault_);
  }

 private:
  bool take_whole() {
    if (wire_.size() < head_->content_length()) return false;
    body_.swap(wire_);
    return true;
  }

  bool take_chunks() {
    for (std::size_t line = 0; (line = wire_.find("\r\n")) != std::string::npos;) {
      const std::size_t size = std::strtoull(wire_.c_str(), nullptr, 16);
      if (wire_.size() < line + size + 4) break;
      if (size == 0) return true;
      body_.append(wire_, line + 2, size);
      wire_.erase(0, line + size + 4);
    }
    return false;
  }

  void take_events() {
    for (std::size_t size = 0; (size = body_.find("\n\n")) != std::string::npos;) {
      const std::string_view event = std::string_view(body_).substr(0, size);
      if (done_) fail("an event came after [DONE]");
      if (event == "data: [DONE]") {
        done_ = true;
      } else if (event.starts_with("data: ")) {
        take_object(event.substr(6));
      } else if (!event.starts_with(':')) {
        fail(fmt::format("a strange event: {}", event));
      }
      body_.erase(0, size + 2);
    }
  }

  void take_object(std::string_view text) try {
    const json object = json::parse(text);
    if (object.contains("error")) return fail("an error event: " + object.at("error").dump());
    if (const auto usage = object.find("usage"); usage != object.end() && !usage->is_null()) {
      ++usages_;
      if (usage->at("prompt_tokens") != order_.prompt_tokens ||
          usage->at("completion_tokens") != order_.output_tokens) {
        fail("the wrong usage: " + usage->dump());
      }
    }
    for (const json& choice : object.at("choices")) {
      const json& holder = !order_.chat ? choice : choice.at(order_.streamed ? "delta" : "message");
      const auto piece = holder.find(order_.chat ? "content" : "text");
      if (piece != holder.end() && !piece->is_null()) add(piece->get_ref<const std::string&>());
      const auto reason = choice.find("finish_reason");
      if (reason != choice.end() && *reason == "length") ++finishes_;
    }
  } catch (const json::exception& error) {
    fail(fmt::format("a malformed answer: {}", error.what()));
  }

  void add(const std::string& piece) {
    if (piece.empty()) return;
    const std::int64_t now = now_us();
    if (text_.empty()) first_us_ = last_us_ = now;
    longest_gap_us_ = std::max(longest_gap_us_, now - std::exchange(last_us_, now));
    text_ += piece;
  }

  void judge() {
    if (status_ != 200) return fail(fmt::format("status {}: {}", status_, body_));
    if (!order_.streamed) take_object(body_);
    if (text_ != expected_)
      fail(expected_.starts_with(text_) ? "too little text" : "the wrong text");
    if (order_.streamed && !done_) fail("no [DONE]");
    if (finishes_ != 1) fail(fmt::format("finish_reason was \"length\" {} times", finishes_));
    if (usages_ != (order_.asks_usage || !order_.streamed ? 1 : 0))
      fail(fmt::format("the usage came {} times", usages_));
  }

  Order order_;
  std::string expected_;
  std::string wire_;  // what has come, and is not understood yet
  std::optional<Head> head_;
  int status_ = 0;
  std::string body_;
  std::string text_;
  int finishes_ = 0;
  int usages_ = 0;
  bool done_ = false;
  std::string fault_;
  std::int64_t sent_us_ = now_us();
  std::int64_t first_us_ = 0;
  std::int64_t last_us_ = 0;
  std::int64_t longest_gap_us_ = 0;
};

struct Connection {
  std::unique_ptr<SSL, decltype(&SSL_free)> tls{nullptr, SSL_free};
  std::string unsent;
  std::optional<Exchange> exchange;
  std::int64_t idle_since_us = 0;
};

class Player {
 public:
  Player(int port, const char* authority, std::string model, std::string key)
      : port_(port), model_(std::move(model)), key_(std::move(key)) {
    must(SSL_CTX_load_verify_locations(tls_, authority, nullptr) == 1, authority);
    SSL_CTX_set_verify(tls_, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_read_ahead(tls_, 1);
    watch(epoll_, EPOLL_CTL_ADD, STDIN_FILENO, EPOLLIN);
  }

  void run() {
    std::array<epoll_event, 256> events{};
    while (has_input_ || connections_.size() > idle_.size()) {
      const int count = epoll_wait(epoll_, events.data(), events.size(), 1000);
      for (int i = 0; i < count; ++i) {
        const int fd = events.at(i).data.fd;
        fd == STDIN_FILENO ? take_orders() : serve(fd);
      }
      if (now_us() > swept_us_ + second_us) sweep();
    }
  }

 private:
  void take_orders() {
    const ssize_t size = read(STDIN_FILENO, buffer_.data(), buffer_.size());
    if (size <= 0) {
      has_input_ = false;
      return watch(epoll_, EPOLL_CTL_DEL, STDIN_FILENO, 0);
    }
    orders_.append(buffer_.data(), size);
    for (std::size_t end = 0; (end = orders_.find('\n')) != std::string::npos;) {
      std::istringstream line(orders_.substr(0, end));
      orders_.erase(0, end + 1);
      if (line.view() == "hang up") return hang_up();
      Order order;
      line >> order.number >> order.chat >> order.streamed >> order.asks_usage >>
          order.prompt_tokens >> order.output_tokens >> order.pace_ms;
      must(!line.fail(), "a line of input");
      if (idle_.empty()) dial();
      const int fd = idle_.back();
      idle_.pop_back();
      Connection& connection = connections_.at(fd);
      connection.unsent = connection.exchange.emplace(order).request(model_, key_);
      serve(fd);
    }
  }

  void hang_up() {
    for (auto& [_, connection] : connections_) {
      if (!connection.exchange) continue;
      connection.exchange->judge_so_far();
      connection.exchange->report();
    }
    std::exit(0);
  }

  void dial() {
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    must(fd >= 0, "socket");
    send_at_once(fd);
    const sockaddr_in address = loopback(port_);
    // A failure shows in the handshake.
    std::ignore = connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    watch(epoll_, EPOLL_CTL_ADD, fd, EPOLLIN | EPOLLOUT | EPOLLET);
    auto& tls = connections_[fd].tls;
    tls.reset(SSL_new(tls_));
    SSL_set_fd(tls.get(), fd);
    SSL_set_connect_state(tls.get());
    idle_.push_back(fd);
  }

  void serve(int fd) {
    const auto found = connections_.find(fd);
    if (found == connections_.end()) return;
    auto& [tls, unsent, exchange, idle_since_us] = found->second;
    int result = 1;
    if (!unsent.empty()) {
      result = SSL_write(tls.get(), unsent.data(), static_cast<int>(unsent.size()));
      if (result > 0) unsent = std::string();
    }
    while (result > 0 && (result = SSL_read(tls.get(), buffer_.data(), buffer_size)) > 0) {
      if (!exchange) return drop(fd, "");
      if (!exchange->take({buffer_.data(), static_cast<std::size_t>(result)})) continue;
      if (!exchange->keeps_the_connection()) return drop(fd, "");
      exchange->report();
      exchange.reset();
      idle_since_us = now_us();
      idle_.push_back(fd);
    }
    const int error = SSL_get_error(tls.get(), result);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return;
    ERR_clear_error();
    drop(fd, "the connection broke");
  }

  void drop(int fd, std::string_view fault) {
    if (auto& exchange = connections_.at(fd).exchange) {
      exchange->fail(fault);
      exchange->report();
    }
    std::erase(idle_, fd);
    connections_.erase(fd);
    close(fd);
  }

  void sweep() {
    swept_us_ = now_us();
    std::vector<int> stale;
    for (const auto& [fd, connection] : connections_) {
      if (connection.exchange ? connection.exchange->is_overdue(swept_us_)
                              : swept_us_ > connection.idle_since_us + longest_idle_us) {
        stale.push_back(fd);
      }
    }
    for (const int fd : stale) drop(fd, "no token came for two minutes");
  }

  static constexpr int buffer_size = 16 << 10;

  const int port_;
  const std::string model_;
  const std::string key_;
  const int epoll_ = epoll_create1(0);
  SSL_CTX* const tls_ = SSL_CTX_new(TLS_client_method());
  bool has_input_ = true;
  std::string orders_;
  std::unordered_map<int, Connection> connections_;
  std::vector<int> idle_;  // the latest last
  std::int64_t swept_us_ = 0;
  std::array<char, buffer_size> buffer_{};
};

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  const char* key = std::getenv("OPENAI_API_KEY");
  if (count != 4 || key == nullptr) {
    std::fputs("usage: OPENAI_API_KEY=KEY bench-player PORT CA_FILE MODEL\n", stderr);
    return 2;
  }
  bench::prepare_for_many_sockets();
  bench::Player(std::atoi(words[1]), words[2], words[3], key).run();
}
