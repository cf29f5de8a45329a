// A request to a service that speaks plain HTTP, which is passed on unread.
#include <algorithm>
#include <array>

#include "gateway/errand.h"

namespace gpuyard::gateway {
namespace {

// These concern one connection, or would carry a credential from one side to the other.
constexpr std::array<std::string_view, 17> own_headers = {"authorization",
                                                          "connection",
                                                          "content-length",
                                                          "cookie",
                                                          "expect",
                                                          "host",
                                                          "keep-alive",
                                                          "openai-organization",
                                                          "proxy-authorization",
                                                          "set-cookie",
                                                          "te",
                                                          "trailer",
                                                          "transfer-encoding",
                                                          "upgrade",
                                                          "x-forwarded-prefix",
                                                          "x-gpuyard-team",
                                                          "x-gpuyard-user"};
// A service must not speak for the pool's whole origin.
constexpr std::array<std::string_view, 5> origins_headers = {
    "alt-svc", "clear-site-data", "service-worker-allowed", "strict-transport-security",
    "www-authenticate"};

class HttpErrand final : public Errand {
 public:
  HttpErrand(Desk& desk, std::shared_ptr<Visit> visit, std::shared_ptr<Station> station, Pass pass,
             std::string path)
      : Errand(desk, std::move(visit), std::move(station), std::move(pass)),
        target_(std::move(path)) {
    const net::Request& request = visit_->request;
    if (!request.raw_query.empty()) target_ += "?" + request.raw_query;
    for (const auto& [name, value] : request.headers) {
      if (std::ranges::count(own_headers, name) == 0) headers_ += text("{}: {}\r\n", name, value);
    }
    headers_ += text("x-forwarded-prefix: {}\r\n", prefix_);
    headers_ +=
        text("x-gpuyard-team: {}\r\nx-gpuyard-user: {}\r\n",
             net::percent_encoded(pass_.client.team), net::percent_encoded(pass_.client.user));
  }

 private:
  std::string as_seen_from_outside(std::string_view url) const {
    constexpr std::string_view own_origin = "http://127.0.0.1/";
    if (url.starts_with(own_origin)) url.remove_prefix(own_origin.size() - 1);
    const bool from_its_root =
        url.starts_with('/') && !url.starts_with("//") && !url.starts_with(prefix_ + "/");
    return (from_its_root ? prefix_ : "") + std::string(url);
  }

  bool may_be_repeated() const {
    const std::string& method = visit_->request.method;
    return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "PUT" ||
           method == "DELETE";
  }

  // On a line that was kept, there is no telling whether the replica has seen the request.
  void send() override {
    ask({visit_->request.method, target_, headers_, visit_->request.body, !may_be_repeated()});
  }

  void take(net::Message& message) override {
    note_first_token(Instant::clock::now());
    if (!has_begun()) {
      net::Response head{message.status, std::move(message.headers)};
      std::erase_if(head.headers, [](const auto& header) {
        return std::ranges::count(own_headers, header.first) +
                   std::ranges::count(origins_headers, header.first) >
               0;
      });
      if (visit_->request.method == "HEAD" && message.content_length)
        head.headers["content-length"] = std::to_string(*message.content_length);
      if (const auto to = head.headers.find("location"); to != head.headers.end())
        to->second = as_seen_from_outside(to->second);
      // Its pages get an origin of their own, and so cannot act as whoever looks at them.
      head.headers["content-security-policy"] = "sandbox allow-scripts allow-forms";
      head.headers["x-content-type-options"] = "nosniff";
      if (message.done) head.body = std::move(message.body);
      message.done ? answer(std::move(head)) : begin_answer(std::move(head));
    }
    if (has_begun()) write(std::exchange(message.body, {}));
    if (!message.done) return;
    if (has_begun()) visit_->reply->finish();
    finish(message.status < 500 ? Ending::answered : Ending::failed);
  }

  bool prepare_again() override { return !has_begun() && may_be_repeated(); }
  // The connection is closed without the chunk that ends a body.
  void break_off(const Complaint& /*complaint*/) override { visit_->reply.reset(); }
  void settle_unfinished(bool /*client_left*/) override {}

  const std::string prefix_ = "/services/" + net::percent_encoded(station_->spec.name);
  std::string target_;
  std::string headers_;
};

}  // namespace

void relay(Desk& desk, std::shared_ptr<Visit> visit, std::shared_ptr<Station> station, Pass pass,
           std::string path) {
  Errand::begin(std::make_unique<HttpErrand>(desk, std::move(visit), std::move(station),
                                             std::move(pass), std::move(path)));
}

}  // namespace gpuyard::gateway
