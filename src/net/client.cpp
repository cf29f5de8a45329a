#include "net/client.h"

#include <openssl/err.h>

#include <algorithm>

#include "base/text.h"
#include "net/message_parser.h"
#include "net/message_text.h"
#include "net/tls_socket.h"

namespace gpuyard::net {
namespace {

using OnBytes = std::function<void(std::string_view)>;

constexpr Bytes largest_header{64 << 10};
constexpr Bytes largest_body = gib(1);
constexpr int most_interim_answers = 8;
constexpr std::size_t shortest_pin = 32;

class TlsClient final : public Client {
 public:
  TlsClient(ClientOptions options, TlsContext context)
      : options_(std::move(options)), context_(std::move(context)) {}

  Result<Response> send(const Request& request) override { return ask(request, nullptr); }

  Result<Response> stream(const Request& request, const OnBytes& on_bytes) override {
    return ask(request, on_bytes);
  }

 private:
  Result<Response> ask(const Request& request, const OnBytes& on_bytes) {
    const std::string bytes = TRY(request_header(request, options_.server)) + request.body;
    const bool is_head = request.method == "HEAD";
    if (socket_ && !socket_->has_news()) {
      auto response = exchange(bytes, is_head, on_bytes);
      // The server may have closed the idle connection just as the request left. It may instead
      // have acted on the request, so only one that changes nothing is sent again.
      if (response || !closed_unanswered_ || !(is_head || request.method == "GET")) return response;
      if (!connect()) return response;
    } else {
      TRY(connect());
    }
    return exchange(bytes, is_head, on_bytes);
  }

  Status connect() {
    socket_.reset();
    socket_.emplace(TRY(TlsSocket::connect(context_.get(), options_)));
    return {};
  }

  // Keeps the connection only if it is fit for another request.
  Result<Response> exchange(std::string_view bytes, bool is_head, const OnBytes& on_bytes) {
    input_.clear();
    closed_unanswered_ = true;
    const Result<bool> all_sent = socket_->write(bytes);
    Result<Message> answer = all_sent ? read_answer(is_head, on_bytes) : Failure(all_sent.error());
    if (socket_->timed_out()) closed_unanswered_ = false;
    if (!answer || !*all_sent || !answer->keep_alive || !input_.empty()) socket_.reset();
    if (!answer) return Failure(answer.error());
    return Response{answer->status, std::move(answer->headers), std::move(answer->body)};
  }

  Result<Message> read_answer(bool is_head, const OnBytes& on_bytes) {
    for (int interim = 0; interim <= most_interim_answers; ++interim) {
      Message message = TRY(read_message(is_head, on_bytes));
      if (message.status >= 200) return message;
    }
    return nonsense("it never gets past status 1xx");
  }

  Result<Message> read_message(bool is_head, const OnBytes& on_bytes) {
    const auto parser = MessageParser::for_response(is_head);
    Message& message = parser->message;
    while (true) {
      if (const Status read = parser->consume(input_); !read) return nonsense(read.error().message);
      const bool streaming = on_bytes && message.header_done && message.status == 200;
      if (streaming && !message.body.empty()) on_bytes(std::exchange(message.body, {}));
      if (message.done) return std::move(message);
      if (std::ssize(input_) > largest_header.count ||
          std::cmp_greater(message.header_size, largest_header.count)) {
        return nonsense(text("its header is over {}", largest_header));
      }
      if (std::ssize(message.body) > largest_body.count) {
        return nonsense(text("its body is over {}", largest_body));
      }
      const auto timeout = streaming ? std::nullopt : std::optional(options_.timeout);
      if (TRY(socket_->read(input_, timeout))) {
        closed_unanswered_ = false;
        continue;
      }
      parser->end_of_input();
      if (message.done) return std::move(message);
      return fail(Fault::unavailable, "{} hung up before its answer was complete; try again",
                  to_url(options_.server));
    }
  }

  Failure nonsense(std::string_view why) const {
    return fail(Fault::unavailable, "cannot read the answer of {}: {}; is it a gpuyard server?",
                to_url(options_.server), why);
  }

  ClientOptions options_;
  TlsContext context_;
  std::optional<TlsSocket> socket_;
  std::string input_;
  bool closed_unanswered_ = false;  // why the last exchange failed, if it did
};

// X509_V_OK if `authority` has issued `leaf` for serving pool_server_name.
int verify_pool_server(X509* leaf, X509* authority) {
  const crypto::Owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
  const crypto::Owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  INVARIANT(store && check && X509_STORE_add_cert(store.get(), authority) &&
            X509_STORE_CTX_init(check.get(), store.get(), leaf, nullptr) &&
            X509_STORE_CTX_set_default(check.get(), "ssl_server") &&
            X509_VERIFY_PARAM_set1_host(X509_STORE_CTX_get0_param(check.get()),
                                        pool_server_name.data(), pool_server_name.size()));
  const bool verified = X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  return verified ? X509_V_OK
                  : std::max(X509_STORE_CTX_get_error(check.get()), X509_V_ERR_UNSPECIFIED);
}

}  // namespace

Result<std::unique_ptr<Client>> Client::create(ClientOptions options) {
  TlsContext context = TRY(client_context(options));
  return std::make_unique<TlsClient>(std::move(options), std::move(context));
}

Result<std::string> fetch_authority(const Address& server, std::string_view pin) {
  const std::string digits = folded(pin);
  if (digits.size() < shortest_pin ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return invalid("a pin is at least {} hex digits; copy it again, whole", shortest_pin);
  }
  const ClientOptions options{.server = server, .server_name = std::string(pool_server_name)};
  TlsSocket socket = TRY(TlsSocket::connect(unverified_client_context().get(), options));
  TRY(socket.write(""));  // the end of the handshake

  const auto* chain = SSL_get_peer_cert_chain(socket.session());
  for (int i = 1; i < sk_X509_num(chain); ++i) {
    X509* authority = sk_X509_value(chain, i);
    if (!crypto::fingerprint_of(authority).starts_with(digits)) continue;
    // The authority's certificate is public, so showing it proves nothing by itself.
    const int verdict = verify_pool_server(sk_X509_value(chain, 0), authority);
    if (verdict == X509_V_OK) return crypto::pem_of(authority);
    return fail(Fault::unauthenticated,
                "{} shows this pool's authority but no valid certificate from it: {}; check the "
                "address and both clocks",
                to_url(server), X509_verify_cert_error_string(verdict));
  }
  return fail(Fault::unauthenticated,
              "{} is not the pool that the token is for; check the address, or get a new token",
              to_url(server));
}

}  // namespace gpuyard::net
