#include "api/dispatch.h"

#include <algorithm>

#include "api/cookies.h"
#include "api/route.h"
#include "auth/permissions.h"
#include "auth/tokens.h"
#include "base/text.h"
#include "os/system.h"

namespace gpuyard::api {
namespace {

// What somebody who has proved nothing can make the server parse.
constexpr std::size_t max_anonymous_body = 16 << 10;
constexpr int tries_of_a_read = 3;

// The values of the pattern's placeholders, if the path is of that pattern.
std::optional<std::vector<std::string>> match(std::string_view pattern,
                                              const std::vector<std::string_view>& path) {
  const auto parts = split(pattern, '/');
  if (parts.size() != path.size()) return std::nullopt;
  std::vector<std::string> values;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].starts_with('{') && !path[i].empty()) {
      values.push_back(net::percent_decoded(path[i]));
    } else if (parts[i] != path[i]) {
      return std::nullopt;
    }
  }
  return values;
}

Result<std::string> bearer_token(const net::Request& request) {
  constexpr std::string_view scheme = "bearer ";
  const auto header = request.headers.find("authorization");
  if (header == request.headers.end() ||
      folded(header->second.substr(0, scheme.size())) != scheme) {
    return fail(Fault::unauthenticated,
                "this needs a token, as in \"Authorization: Bearer TOKEN\"");
  }
  return std::string(trimmed(std::string_view(header->second).substr(scheme.size())));
}

Result<User> user_of(Services& pool, const std::string& token) {
  return pool.store.read([&](store::Database& database) {
    return auth::authenticate(database, *pool.engine.config(), token, os::now());
  });
}

Status admit(Call& call) {
  switch (call.route.audience) {
    case Audience::anyone:
      return call.request.body.size() <= max_anonymous_body ? Status()
                                                            : invalid("the body is too large");
    case Audience::nodes:
      call.node = TRY(call.pool.node_authority.identify(call.request.peer_name));
      return {};
    default:
      call.token = TRY(bearer_token(call.request));
      call.user = TRY(user_of(call.pool, call.token));
      return call.route.audience == Audience::admins ? auth::require_admin(call.user) : Status();
  }
}

Status check_query(const Call& call) {
  std::vector<std::string> known;
  known.reserve(call.route.query.size());
  for (const QueryParameter& parameter : call.route.query) known.emplace_back(parameter.name);
  for (const auto& [name, _] : call.request.query) {
    if (std::ranges::count(known, name) > 0) continue;
    return invalid("no parameter {}{}", quoted(name), did_you_mean(name, known));
  }
  return {};
}

// A read needs no room on the disk, but fails with any write that shares its commit.
Answer handle(Call& call) {
  for (int tries = call.route.method == "GET" ? tries_of_a_read : 1;; --tries) {
    Answer answer = call.route.handle(call);
    if (answer || answer.error().fault != Fault::no_space || tries == 1) return answer;
  }
}

Answer serve(Services& pool, net::Request request, const std::shared_ptr<net::Reply>& reply) {
  const auto path = split(request.path, '/');
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  std::vector<std::string_view> allowed;
  for (const Route& route : all_routes()) {
    auto placeholders = match(route.path, path);
    if (!placeholders) continue;
    allowed.push_back(route.method);
    if (route.method != method) continue;
    Call call{pool, route, std::move(request), reply, *std::move(placeholders)};
    TRY(admit(call));
    TRY(check_query(call));
    return handle(call);
  }
  TRY(user_of(pool, TRY(bearer_token(request))));
  if (allowed.empty()) return fail(Fault::not_found, "no such route; see /api/v1/openapi.json");
  net::Response response = refusal(405, "this route takes " + joined(allowed, " or "));
  response.headers["allow"] = joined(allowed, ", ");
  return response;
}

}  // namespace

void dispatch(Services& pool, net::Request request, std::shared_ptr<net::Reply> reply) {
  present_session(pool, request);
  if (gateway::Gateway::takes(request.path))
    return pool.gateway.serve(std::move(request), std::move(reply));
  const std::size_t bytes = request.body.size();
  const bool taken =
      pool.workers.try_post(bytes, [&pool, request = std::move(request), reply]() mutable {
        Answer answer = serve(pool, std::move(request), reply);
        if (!answer && answer.error().fault == Fault::internal) os::log("{}", answer.error());
        if (!answer) reply->send(error_response(answer.error()));
        if (answer && *answer) reply->send(**std::move(answer));
      });
  if (!taken) reply->send(refusal(503, "the server is too busy; try again"));
}

net::Response refusal(int status, std::string message, std::string_view target) {
  if (gateway::Gateway::takes(target)) return gateway::Gateway::refusal(status, std::move(message));
  return error_response(status,
                        {status == 503 ? Fault::unavailable : Fault::invalid, std::move(message)});
}

}  // namespace gpuyard::api
