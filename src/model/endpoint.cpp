#include "model/endpoint.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard {
namespace {

constexpr std::size_t longest_url = 2048;
constexpr std::size_t longest_socket_path = 107;
constexpr auto none = std::string_view::npos;

bool is_host(std::string_view host) {
  if (host.size() > 2 && host.starts_with('[') && host.ends_with(']'))
    return host.find_first_not_of("0123456789abcdef:.", 1) == host.size() - 1;
  return !host.empty() && host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") == none;
}

}  // namespace

std::string Endpoint::origin() const {
  return text("{}://{}{}", scheme, host, port ? text(":{}", *port) : "");
}

Result<Endpoint> parse_endpoint(std::string_view url) {
  if (url.size() > longest_url) return invalid("is over {} bytes", longest_url);
  if (!std::ranges::all_of(url, [](char c) { return c > ' ' && c <= '~' && c != '#'; }))
    return invalid("has a space, a # or a character that is not ASCII; percent-encode it");
  const std::size_t mark = url.find("://");
  if (mark == none) return invalid("is no URL; write it as https://example.edu/hook");
  Endpoint endpoint{.scheme = std::string(url.substr(0, mark))};
  url.remove_prefix(mark + 3);
  std::string_view authority = url.substr(0, url.find_first_of("/?"));
  endpoint.rest = url.substr(authority.size());
  if (endpoint.scheme == "unix") {
    if (url.starts_with('/') && url.size() > 1 && url.size() <= longest_socket_path)
      return endpoint;
    return invalid("must name a socket in at most {} bytes, as in unix:///dev/log",
                   longest_socket_path);
  }
  if (authority.find('@') != none)
    return invalid("cannot hold a user or a password; give them as username and secret");
  if (const std::size_t colon = authority.rfind(':'); colon != none && !authority.ends_with(']')) {
    const std::string_view digits = authority.substr(colon + 1);
    const auto port = parse_integer(digits, 1, 65535);
    if (!port || !all_digits(digits)) return invalid("its port must be from 1 to 65535");
    endpoint.port = static_cast<int>(*port);
    authority = authority.substr(0, colon);
  }
  endpoint.host = folded(authority);
  if (!is_host(endpoint.host)) return invalid("must have a host's name or address after ://");
  return endpoint;
}

bool hears(const Receiver& receiver, Topic topic) {
  return std::ranges::count(receiver.hears, topic) > 0;
}

}  // namespace gpuyard
