// A receiver's URL, taken apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/receiver.h"

namespace gpuyard {

struct Endpoint {
  std::string scheme;
  std::string host;  // an IPv6 address keeps its brackets; empty for unix
  std::optional<int> port;
  std::string rest;  // the path and the query

  bool is_http() const { return scheme == "http" || scheme == "https"; }
  std::string origin() const;  // all but the rest
};

// It takes only what every reader of URLs agrees on. No error repeats the URL, which may be secret.
Result<Endpoint> parse_endpoint(std::string_view url);

bool hears(const Receiver& receiver, Topic topic);

}  // namespace gpuyard
