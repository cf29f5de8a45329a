#include "api/cookies.h"

#include "auth/sessions.h"
#include "base/text.h"

namespace gpuyard::api {
namespace {

// Browsers keep one cookie of a name for all of a host's ports, where there may be several pools.
std::string cookie_name(const Services& pool) {
  return "__Host-gpuyard-" + pool.authority_fingerprint.substr(0, 8);
}

std::string_view header_of(const net::Request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view() : found->second;
}

// A download and a WebSocket cannot be given headers, so a read may have it in its query.
std::string take_key(net::Request& request) {
  const auto in_query = request.query.find("session_key");
  if (request.method != "GET" || in_query == request.query.end())
    return std::string(header_of(request, "x-session-key"));
  return std::move(request.query.extract(in_query).mapped());
}

}  // namespace

std::string session_cookie(const Services& pool, std::string_view cookie, Duration lifetime) {
  return text("{}={}; Max-Age={}; Path=/; Secure; HttpOnly; SameSite=Strict", cookie_name(pool),
              cookie, lifetime / 1s);
}

void present_session(const Services& pool, net::Request& request) {
  // What a job serves must never be a page of the console's origin.
  const bool ours = request.path.starts_with("/api/") || request.path.starts_with("/v1/");
  if (!ours || request.headers.contains("authorization")) return;
  const std::string key = take_key(request);
  if (key.empty()) return;
  const std::string start = cookie_name(pool) + "=";
  for (const std::string_view part : split(header_of(request, "cookie"), ';')) {
    const std::string_view cookie = trimmed(part);
    if (!cookie.starts_with(start)) continue;
    request.headers["authorization"] =
        "Bearer " + auth::SessionHalves{std::string(cookie.substr(start.size())), key}.secret();
    return;
  }
}

// No form can send JSON, and no script of another site may without a leave that is never given.
Status require_own_page(const net::Request& request) {
  const std::string_view site = header_of(request, "sec-fetch-site");
  if (!site.empty() && site != "same-origin")
    return fail(Fault::forbidden, "sign in from the pool's own page");
  if (folded(header_of(request, "content-type")).starts_with("application/json")) return {};
  return invalid("this route needs the header \"Content-Type: application/json\"");
}

}  // namespace gpuyard::api
