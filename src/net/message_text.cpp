#include "net/message_text.h"

#include <algorithm>
#include <ostream>  // Boost 1.74's status.hpp forgets it

// clang-format off
#include <boost/beast/http/status.hpp>
// clang-format on

#include "base/text.h"

namespace gpuyard::net {
namespace {

constexpr std::string_view scheme = "https://";

bool is_word(std::string_view input) {
  return !input.empty() && std::ranges::all_of(input, [](char c) { return c > ' ' && c <= '~'; });
}

bool fits_a_line(std::string_view name, std::string_view value) {
  return is_word(name) && name.find(':') == std::string_view::npos &&
         std::ranges::none_of(value, [](char c) { return c == '\r' || c == '\n' || c == '\0'; });
}

std::string form_decoded(std::string_view input) {
  std::string spaced(input);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decoded(spaced);
}

}  // namespace

std::string host_field(const Address& server) {
  return to_url(server).substr(scheme.size());
}

Result<std::string> request_header(const Request& request, const Address& server) {
  if (!is_word(request.method) || !is_word(request.path) || !request.path.starts_with('/')) {
    return invalid("cannot ask for {}; a path begins with / and is percent-encoded",
                   quoted(request.method + " " + request.path));
  }
  std::string out = request.method + " " + request.path;
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    out += std::exchange(separator, '&') + percent_encoded(name) + "=" + percent_encoded(value);
  }
  out += " HTTP/1.1\r\n";

  Fields headers = request.headers;
  headers.try_emplace("host", host_field(server));
  headers.erase("transfer-encoding");
  headers.erase("content-length");
  if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
    headers["content-length"] = std::to_string(request.body.size());
  }
  for (const auto& [name, value] : headers) {
    // The value is not shown, since it may be a token.
    if (!fits_a_line(name, value)) return invalid("the {} header must be one line", quoted(name));
    out.append(name).append(": ").append(value).append("\r\n");
  }
  return out + "\r\n";
}

std::string response_header(int status, const Fields& headers) {
  namespace http = boost::beast::http;
  const std::string reason(http::obsolete_reason(http::int_to_status(status)));
  std::string out = text("HTTP/1.1 {} {}\r\n", status, reason);
  for (const auto& [name, value] : headers) {
    if (fits_a_line(name, value)) out.append(name).append(": ").append(value).append("\r\n");
  }
  return out + "\r\n";
}

std::string as_chunk(std::string_view bytes) {
  return text("{:x}\r\n", bytes.size()).append(bytes).append("\r\n");
}

Result<Request> parse_target(std::string_view target) {
  if (target.starts_with(scheme)) {  // the form that proxies use
    target.remove_prefix(std::min(target.find('/', scheme.size()), target.size()));
  }
  if (!target.starts_with('/')) return invalid("the path must begin with /");
  const auto mark = target.find('?');
  Request request{.path = std::string(target.substr(0, mark))};
  if (mark == std::string_view::npos) return request;
  request.raw_query = target.substr(mark + 1);
  for (const std::string_view pair : split(target.substr(mark + 1), '&')) {
    if (pair.empty()) continue;
    const auto equals = pair.find('=');
    request.query[form_decoded(pair.substr(0, equals))] =
        equals == std::string_view::npos ? "" : form_decoded(pair.substr(equals + 1));
  }
  return request;
}

}  // namespace gpuyard::net
