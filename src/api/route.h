// A route: one row that gives dispatch, access control and the OpenAPI description.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/messages.h"
#include "api/services.h"
#include "codec/json.h"
#include "engine/command.h"

namespace gpuyard::api {

struct Call;

// Nothing, if the handler has taken over the reply.
using Answer = Result<std::optional<net::Response>>;

enum class Audience : std::uint8_t { anyone, users, admins, nodes };

struct QueryParameter {
  std::string_view name;
  std::string_view type;
  std::string_view help;
};

template <class T>
const codec::Type* type_of() {
  return &describe(codec::Tag<T>{});
}

struct Route {
  std::string_view method;
  std::string_view path;  // with {placeholders}
  std::string_view id;    // also the action in the audit
  std::string_view summary;
  Audience audience = Audience::users;
  Answer (*handle)(Call&) = nullptr;
  std::vector<QueryParameter> query;
  bool paged = false;  // takes `limit` and `after` too
  const codec::Type* request = nullptr;
  const codec::Type* response = nullptr;
  int status = 200;
  std::string_view media_type = "application/json";
};

// One request, on a worker's thread.
struct Call {
  Services& pool;
  const Route& route;
  net::Request request;
  std::shared_ptr<net::Reply> reply;
  std::vector<std::string> placeholders;
  User user;          // on routes for users and admins
  std::string token;  // likewise
  Node node;          // on routes for nodes

  std::optional<std::string> query(std::string_view name) const;

  template <class T>
  Result<T> query(std::string_view name, T otherwise) const {
    const auto given = query(name);
    if (!given) return otherwise;
    return in_field(name, codec::from_value<T>(codec::Value::of(*given), codec::Reading::strict));
  }

  Result<std::int64_t> limit() const;

  template <class T>
  Result<T> body(codec::Reading reading = codec::Reading::strict) const {
    return codec::from_json<T>(request.body.empty() ? "{}" : std::string_view(request.body),
                               reading);
  }

  // Makes a change as the caller, once however often the request comes, and answers with its reply.
  Answer command(const std::function<Result<engine::Done>(engine::Turn&)>& change) const;
};

net::Response json_response(std::string json, int status = 200);
net::Response bytes_response(std::string bytes);
net::Response error_response(const Error& error);
net::Response error_response(int status, const Error& error);

template <class T>
Answer answer(const T& body) {
  return json_response(codec::to_json(body));
}

// One page of a list. `next` is the `after` of the following page, if there may be one.
net::Response page_response(const Call& call, std::string json,
                            const std::optional<std::string>& next);

// For a list that came out empty: whether that is because its `team` or `user` is mistyped.
Status check_named_filters(const Call& call);

// Fault::no_space once the server's disk is nearly full.
Status require_room(const Services& pool);

std::vector<Route> job_routes();
std::vector<Route> amendment_routes();
std::vector<Route> speed_routes();
std::vector<Route> follow_routes();
std::vector<Route> file_routes();
std::vector<Route> stream_routes();
std::vector<Route> node_routes();
std::vector<Route> network_routes();
std::vector<Route> document_routes();
std::vector<Route> team_routes();
std::vector<Route> grant_routes();
std::vector<Route> token_routes();
std::vector<Route> service_routes();
std::vector<Route> key_routes();
std::vector<Route> knowledge_routes();
std::vector<Route> usage_routes();
std::vector<Route> cost_routes();
std::vector<Route> agent_routes();
std::vector<Route> pool_routes();
std::vector<Route> session_routes();
std::vector<Route> log_line_routes();
std::vector<Route> plan_routes();
std::vector<Route> monitor_routes();
std::vector<Route> alert_routes();
std::vector<Route> notice_routes();
std::vector<Route> report_routes();

const std::vector<Route>& all_routes();

}  // namespace gpuyard::api
