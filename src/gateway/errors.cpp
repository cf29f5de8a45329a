#include "gateway/errors.h"

#include "codec/json_writer.h"

namespace gpuyard::gateway {
namespace {

std::string_view type_of(const Complaint& complaint) {
  if (complaint.code == "insufficient_quota") return complaint.code;
  if (complaint.status == 429) return "rate_limit_error";
  return complaint.status < 500 ? "invalid_request_error" : "server_error";
}

}  // namespace

Complaint complaint_of(const Error& error) {
  switch (error.fault) {
    case Fault::invalid: return {400, "invalid_value", error.message, error.field};
    case Fault::unauthenticated: return {401, "invalid_api_key", error.message};
    case Fault::forbidden: return {403, "forbidden", error.message, error.field};
    case Fault::not_found: return {404, "not_found", error.message, error.field};
    case Fault::conflict: return {409, "conflict", error.message, error.field};
    case Fault::internal: return {500, "internal_error", error.message};
    default: return {503, "unavailable", error.message};
  }
}

Complaint overloaded(std::string message) {
  return {503, "overloaded", std::move(message), "", 1s};
}

std::string body_of(const Complaint& complaint) {
  codec::JsonWriter out;
  out.open('{').key("error").open('{').key("message").string(complaint.message);
  out.key("type").string(type_of(complaint)).key("param");
  complaint.param.empty() ? out.null() : out.string(complaint.param);
  return out.key("code").string(complaint.code).close('}').close('}').take();
}

net::Response response_to(const Complaint& complaint) {
  net::Response response{
      complaint.status, {{"content-type", "application/json"}}, body_of(complaint)};
  if (complaint.status == 401) response.headers["www-authenticate"] = "Bearer";
  if (const auto after = complaint.retry_after) {
    response.headers["retry-after"] =
        std::to_string(std::chrono::ceil<std::chrono::seconds>(*after).count());
  }
  if (complaint.code == "insufficient_quota") response.headers["x-should-retry"] = "false";
  return response;
}

}  // namespace gpuyard::gateway
