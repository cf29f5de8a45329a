#include "cli/session.h"

#include <algorithm>
#include <thread>

#include "cli/patient_client.h"
#include "crypto/secrets.h"
#include "net/upgrade.h"
#include "os/file.h"
#include "os/system.h"
#include "protocol/messages.h"

namespace gpuyard::cli {
namespace {

constexpr Duration first_pause = 20ms;
constexpr Duration longest_pause = 2s;
constexpr Duration worth_mentioning = 3s;

Result<std::string> config_path() {
  if (auto named = os::variable("GPUYARD_CONFIG")) {
    if (os::exists(*named)) return *std::move(named);
    return fail(Fault::not_found, "GPUYARD_CONFIG names {}, which does not exist", *named);
  }
  for (const std::string& folder : {login_folder(), protocol::default_pool_folder()}) {
    if (os::exists(folder + "/client.yaml")) return folder + "/client.yaml";
  }
  return fail(Fault::not_found,
              "no pool is set up here; start one with `gpuyard up`, or use `gpuyard login URL`");
}

Fault fault_of(int status) {
  switch (status) {
    case 400:
    case 413:
    case 431: return Fault::invalid;
    case 401: return Fault::unauthenticated;
    case 403: return Fault::forbidden;
    case 404: return Fault::not_found;
    case 409: return Fault::conflict;
    case 507: return Fault::no_space;
    case 408:
    case 502:
    case 503:
    case 504: return Fault::unavailable;
    default: return Fault::internal;
  }
}

Result<net::Response> unless_refused(Result<net::Response> response) {
  if (!response || response->status < 300) return response;
  const Fault fault = fault_of(response->status);
  const auto body = codec::from_json<protocol::ErrorBody>(response->body);
  if (!body) return fail(fault, "the server answered with status {}", response->status);
  const protocol::Refusal& refusal = body->error;
  return Failure(Error{fault, refusal.message, refusal.field.value_or(""),
                       refusal.file.value_or(""), refusal.line.value_or(0)});
}

Result<net::ClientOptions> options_of(const protocol::ClientFile& file) {
  net::ClientOptions options{.server = TRY(net::parse_url(file.url)),
                             .server_name = file.server_name};
  if (file.ca) options.authority = TRY(os::read_file(*file.ca));
  return options;
}

}  // namespace

Result<std::string> post_patiently(std::string path, std::string body, Duration patience) {
  const protocol::ClientFile file = TRY(protocol::read_client_file(TRY(config_path())));
  net::ClientOptions options = TRY(options_of(file));
  options.timeout = patience;
  const net::Request request{
      .method = "POST",
      .path = std::move(path),
      .headers = {{"authorization", "Bearer " + file.token}, {"content-type", "application/json"}},
      .body = std::move(body)};
  return TRY(unless_refused(TRY(net::Client::create(std::move(options)))->send(request))).body;
}

std::string login_folder() {
  return os::variable("XDG_CONFIG_HOME").value_or(os::home_folder() + "/.config") + "/gpuyard";
}

std::string api_path(std::initializer_list<std::string_view> parts) {
  std::string path = "/api/v1";
  for (const std::string_view part : parts) path += "/" + net::percent_encoded(part);
  return path;
}

Result<Session> Session::open() {
  return open(TRY(protocol::read_client_file(TRY(config_path()))));
}

Result<Session> Session::open(const protocol::ClientFile& file) {
  net::ClientOptions options = TRY(options_of(file));
  Session session;
  session.options_ = options;
  session.client_ = TRY(net::Client::create(std::move(options)));
  session.url_ = file.url;
  session.ca_file_ = file.ca;
  session.token_ = file.token;
  return session;
}

net::Request Session::request(std::string method, std::string path, net::Fields query) const {
  return {std::move(method),
          std::move(path),
          std::move(query),
          {{"authorization", "Bearer " + token_}}};
}

Result<net::Response> Session::persist(const std::function<Result<net::Response>()>& attempt,
                                       bool changes) {
  std::optional<Duration> away_since;
  bool in_doubt = false;
  bool mentioned = false;
  for (Duration pause = first_pause;; pause = std::min(2 * pause, longest_pause)) {
    const Duration began = os::uptime();
    auto response = unless_refused(attempt());
    const Fault fault = response ? Fault::invalid : response.error().fault;
    if (fault != Fault::unreachable && fault != Fault::unavailable) {
      has_answered_ = true;
      return response;
    }
    in_doubt = in_doubt || fault == Fault::unavailable;
    // A stream that ran for a while had a server, so this absence is a new one.
    if (!away_since || (fault == Fault::unavailable && !changes && os::uptime() - began > 1min)) {
      away_since = os::uptime();
    }
    const Duration away = os::uptime() - *away_since;
    if ((!in_doubt && !has_answered_) || away >= patience_) {
      if (!in_doubt || !changes) return response;
      return fail(fault, "{}; the request may or may not have taken effect",
                  response.error().message);
    }
    if (away > worth_mentioning && !std::exchange(mentioned, true)) {
      os::tell(text("gpuyard: {} does not answer; still trying", url_));
    }
    std::this_thread::sleep_for(pause);
  }
}

Result<std::string> Session::get(std::string path, net::Fields query) {
  return send("GET", std::move(path), {}, std::move(query));
}

Result<std::string> Session::send(std::string method, std::string path, std::string body,
                                  net::Fields query) {
  const bool changes = method != "GET";
  net::Request message = request(std::move(method), std::move(path), std::move(query));
  if (changes) message.headers["idempotency-key"] = crypto::random_hex(16);
  if (!body.empty()) message.headers["content-type"] = "application/json";
  message.body = std::move(body);
  return TRY(persist([&] { return client_->send(message); }, changes)).body;
}

Status Session::each_page(const std::string& path, net::Fields query,
                          const std::function<void(std::string)>& on_page) {
  net::Request message = request("GET", path, std::move(query));

  while (true) {
    net::Response page = TRY(persist([&] { return client_->send(message); }, false));
    on_page(std::move(page.body));
    const auto next = page.headers.find("next-after");
    if (next == page.headers.end()) return {};
    message.query["after"] = net::percent_decoded(next->second);
  }
}

Result<std::string> Session::list(const std::string& path, net::Fields query) {
  std::string items;
  TRY(each_page(path, std::move(query), [&](std::string_view json) {
    if (json.size() > 2)
      items.append(items.empty() ? "" : ",").append(json.substr(1, json.size() - 2));
  }));
  return "[" + items + "]";
}

Status Session::stream(const std::string& path, const std::function<net::Fields()>& query,
                       const std::function<void(std::string_view)>& on_bytes) {
  TRY(persist([&] { return client_->stream(request("GET", path, query()), on_bytes); }, false));
  return {};
}

Result<std::unique_ptr<net::Duplex>> Session::upgrade(std::string path, std::string body,
                                                      std::string_view protocol) const {
  net::Request message = request("POST", std::move(path), {});
  message.headers["content-type"] = "application/json";
  message.body = std::move(body);
  auto [response, duplex] = TRY(net::ask_for_upgrade(options_, std::move(message), protocol));
  if (duplex) return std::move(duplex);
  TRY(unless_refused(std::move(response)));
  return fail(Fault::internal, "{} opened no stream; a proxy must pass the Upgrade header on",
              url_);
}

}  // namespace gpuyard::cli
