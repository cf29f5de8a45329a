// Refusals with the status and the body that OpenAI's clients expect.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/http.h"

namespace gpuyard::gateway {

struct Complaint {
  int status = 400;
  std::string_view code;  // a literal
  std::string message;
  std::string param;
  std::optional<Duration> retry_after;
};

template <class T>
using Checked = tl::expected<T, Complaint>;

inline tl::unexpected<Complaint> complain(Complaint complaint) {
  return tl::unexpected(std::move(complaint));
}

Complaint complaint_of(const Error& error);
Complaint overloaded(std::string message);

std::string body_of(const Complaint& complaint);
net::Response response_to(const Complaint& complaint);

}  // namespace gpuyard::gateway
