// HTTP messages and addresses as plain data.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/units.h"

namespace gpuyard::net {

using Fields = std::map<std::string, std::string, std::less<>>;

struct Request {
  std::string method = "GET";
  std::string path;  // percent-encoded, without the query
  Fields query;      // decoded
  Fields headers;    // names in lower case
  std::string body;

  // Set by the server.
  std::string raw_query;
  std::string peer_address;
  std::optional<std::string> peer_name;  // the common name of a client certificate valid right now
  Time peer_expiry;                      // of that certificate
};

struct Response {
  int status = 200;
  Fields headers;  // names in lower case
  std::string body;
};

struct Address {
  std::string host;  // an IPv6 address has no brackets here
  std::uint16_t port = 0;
};

inline constexpr std::uint16_t default_port = 7470;

// "HOST:PORT", "[::1]:PORT", ":PORT" (every interface) or "HOST". Port 0 means any free one.
Result<Address> parse_listen_address(std::string_view input);
// "https://HOST[:PORT][/]", where the port is 443 if left out; or "HOST[:PORT]", where it is ours.
Result<Address> parse_url(std::string_view input);
std::string to_url(const Address& address);

std::string percent_encoded(std::string_view input);
std::string percent_decoded(std::string_view input);

// A client that asks for this name gets the certificate from the pool's own authority, whatever
// address it dialled. Agents therefore work through port forwarding, and beside an admin's
// certificate.
inline constexpr std::string_view pool_server_name = "pool.gpuyard.internal";

}  // namespace gpuyard::net
