#include "console/site.h"

#include <algorithm>

#include "api/compression.h"
#include "console/files.h"
#include "crypto/secrets.h"

namespace gpuyard::console {
namespace {

constexpr std::string_view nonce_mark = "{{nonce}}";
constexpr std::size_t nonce_bytes = 16;

// The nonce is for styles alone, which the terminal and dialogs make as they go.
std::string content_policy(std::string_view nonce) {
  return text(
      "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{}'; img-src 'self'; "
      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
      "require-trusted-types-for 'script'",
      nonce);
}

net::Response plain(int status, std::string words) {
  return {status, {{"content-type", "text/plain; charset=utf-8"}}, std::move(words)};
}

net::Response page(const File& file) {
  const std::string nonce = crypto::random_hex(nonce_bytes);
  std::string html(file.bytes);
  html.replace(html.find(nonce_mark), nonce_mark.size(), nonce);
  return {200,
          {{"cache-control", "no-store"},
           {"content-security-policy", content_policy(nonce)},
           {"cross-origin-opener-policy", "same-origin"},
           {"referrer-policy", "no-referrer"}},
          std::move(html)};
}

// The name of any that the page loads has a digest of its contents.
net::Response asset(const File& file) {
  return {200,
          {{"cache-control", "public, max-age=31536000, immutable"},
           {"content-encoding", "gzip"},
           {"vary", "accept-encoding"}},
          std::string(file.bytes)};
}

}  // namespace

std::optional<net::Response> serve(const net::Request& request) {
  const bool is_page = request.path == "/";
  if (!is_page && !request.path.starts_with("/assets/")) return std::nullopt;
  if (request.method != "GET" && request.method != "HEAD") return std::nullopt;
  const auto file = std::ranges::find(files(), request.path, &File::path);
  if (file == files().end())
    return plain(
        404, files().empty() ? "This server was built without its console.\n" : "No such file.\n");
  if (!is_page && request.headers.contains("accept-encoding") && !api::accepts_gzip(request))
    return plain(406, "This file is only to be had with \"Accept-Encoding: gzip\".\n");
  net::Response response = is_page ? page(*file) : asset(*file);
  response.headers["content-type"] = file->media_type;
  response.headers["x-content-type-options"] = "nosniff";
  return response;
}

}  // namespace gpuyard::console
