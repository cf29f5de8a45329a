#include "net/message_parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <limits>

namespace gpuyard::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

template <bool is_request>
class BeastParser final : public MessageParser, http::basic_parser<is_request> {
 public:
  explicit BeastParser(bool bodiless) {
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(bodiless);
  }

  Status consume(std::string& input) override {
    error_code error;
    std::size_t used = 0;
    while (!error && used < input.size() && !this->is_done()) {
      // Beast stops after the header unless it is eager, and the header is to be measured alone.
      const bool in_header = !this->is_header_done();
      this->eager(!in_header);
      const auto size =
          this->put(boost::asio::const_buffer(&input[used], input.size() - used), error);
      if (in_header) message.header_size += size;
      used += size;
    }
    input.erase(0, used);
    if (error && error != http::error::need_more) return invalid("{}", error.message());
    message.done = this->is_done();
    return {};
  }

  void end_of_input() override {
    if (!message.header_done) return;
    error_code error;
    this->put_eof(error);
    message.done = !error;
  }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       error_code& /*error*/) override {
    message.method = std::string(method);
    message.target = std::string(target);
    message.http_1_1 = version >= 11;
  }

  void on_response_impl(int status, Text /*reason*/, int version, error_code& /*error*/) override {
    message.status = status;
    message.http_1_1 = version >= 11;
  }

  void on_field_impl(http::field /*field*/, Text name, Text value, error_code& /*error*/) override {
    if (message.header_done) return;  // a trailer must not pass for a header
    std::string lower(name);
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const auto [entry, first] = message.headers.try_emplace(std::move(lower));
    entry->second.append(first ? "" : ", ").append(value.data(), value.size());
  }

  void on_header_impl(error_code& error) override {
    // Beast would take such a body for the next request.
    if (is_request && message.headers.contains("transfer-encoding") && !this->chunked()) {
      error = http::error::bad_transfer_encoding;
    }
    message.header_done = true;
    message.keep_alive = this->keep_alive();
    message.upgrade = this->upgrade();
    if (const auto length = this->content_length()) message.content_length = *length;
  }

  std::size_t on_body_impl(Text bytes, error_code& /*error*/) override {
    message.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}
};

}  // namespace

std::unique_ptr<MessageParser> MessageParser::for_request() {
  return std::make_unique<BeastParser<true>>(false);
}

std::unique_ptr<MessageParser> MessageParser::for_response(bool answers_head) {
  return std::make_unique<BeastParser<false>>(answers_head);
}

}  // namespace gpuyard::net
