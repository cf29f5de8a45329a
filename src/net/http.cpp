#include "net/http.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "base/units.h"

namespace gpuyard::net {
namespace {

bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '.' || c == '_' || c == '~';
}

bool is_ipv6(std::string_view host) {
  in6_addr address{};
  const auto zone = std::min(host.find('%'), host.size());
  return inet_pton(AF_INET6, std::string(host.substr(0, zone)).c_str(), &address) == 1 &&
         std::ranges::all_of(host.substr(std::min(zone + 1, host.size())), is_unreserved);
}

Result<Address> parse_host_and_port(std::string_view input, std::uint16_t usual_port,
                                    int least_port) {
  if (is_ipv6(input)) return invalid("an IPv6 address needs brackets, as in [::1]:7470");
  const bool bracketed = input.starts_with('[');
  const auto end = std::min(input.find(bracketed ? ']' : ':'), input.size());
  const auto host = bracketed ? input.substr(1, end - 1) : input.substr(0, end);
  const bool well_formed = bracketed
                               ? end < input.size() && is_ipv6(host)
                               : host.size() <= 253 && std::ranges::all_of(host, is_unreserved);
  const auto rest = well_formed ? input.substr(bracketed ? end + 1 : end) : "";
  if (!well_formed || (!rest.empty() && rest.front() != ':')) {
    return invalid("{} is no address; write HOST:PORT, as in 10.0.0.5:7470", quoted(input));
  }
  if (rest.empty()) return Address{std::string(host), usual_port};

  const auto port = parse_integer(rest.substr(1), least_port, 65535);
  if (!port || !all_digits(rest.substr(1))) {
    return invalid("{} is no port; use {} to 65535", quoted(rest.substr(1)), least_port);
  }
  return Address{std::string(host), static_cast<std::uint16_t>(*port)};
}

}  // namespace

Result<Address> parse_listen_address(std::string_view input) {
  const std::string plain = narrowed(trimmed(input));
  if (plain.empty() || plain.find('/') != std::string::npos) {
    return invalid("{} is no address to listen on; write HOST:PORT, or :PORT for every interface",
                   quoted(input));
  }
  return parse_host_and_port(plain, default_port, 0);
}

Result<Address> parse_url(std::string_view input) {
  const std::string plain = narrowed(trimmed(input));
  std::string_view rest = plain;
  std::uint16_t usual_port = default_port;
  if (const auto end = rest.find("://"); end != std::string_view::npos) {
    if (folded(rest.substr(0, end)) != "https") {
      return invalid("{} must begin with https://; gpuyard speaks nothing else", quoted(input));
    }
    rest.remove_prefix(end + 3);
    usual_port = 443;
  }
  if (rest.ends_with('/')) rest.remove_suffix(1);
  if (rest.empty() || rest.starts_with(':') || rest.find_first_of("/?#@") != std::string::npos) {
    return invalid("{} is no server's address; write https://HOST:PORT and no more", quoted(input));
  }
  return parse_host_and_port(rest, usual_port, 1);
}

std::string to_url(const Address& address) {
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return text(ipv6 ? "https://[{}]:{}" : "https://{}:{}", address.host, address.port);
}

std::string percent_encoded(std::string_view input) {
  std::string out;
  for (const char c : input) {
    out += is_unreserved(c) ? std::string(1, c) : text("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

std::string percent_decoded(std::string_view input) {
  std::string out;
  while (!input.empty()) {
    unsigned char byte = 0;
    const bool escape = input.size() >= 3 && input.front() == '%' &&
                        std::from_chars(&input[1], &input[1] + 2, byte, 16).ptr == &input[1] + 2;
    out += escape ? static_cast<char>(byte) : input.front();
    input.remove_prefix(escape ? 3 : 1);
  }
  return out;
}

}  // namespace gpuyard::net
