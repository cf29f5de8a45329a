#include "api/openapi.h"

#include <set>

#include "base/text.h"
#include "base/version.h"

namespace gpuyard::api {
namespace {

using codec::JsonWriter;
using codec::NamedTypes;

void write_parameter(JsonWriter& out, std::string_view place, const QueryParameter& parameter) {
  out.open('{').key("name").string(parameter.name).key("in").string(place);
  out.key("required").boolean(place == "path");
  if (!parameter.help.empty()) out.key("description").string(parameter.help);
  out.key("schema").open('{').key("type").string(parameter.type).close('}').close('}');
}

void write_parameters(JsonWriter& out, const Route& route) {
  out.key("parameters").open('[');
  for (const std::string_view part : split(route.path, '/')) {
    if (part.starts_with('{'))
      write_parameter(out, "path", {part.substr(1, part.size() - 2), "string"});
  }
  for (const QueryParameter& parameter : route.query) write_parameter(out, "query", parameter);
  if (route.method != "GET" &&
      (route.audience == Audience::users || route.audience == Audience::admins)) {
    write_parameter(
        out, "header",
        {"Idempotency-Key", "string",
         "for 24 hours, the same request with the same key only repeats the first reply"});
  }
  out.close(']');
}

void write_content(JsonWriter& out, std::string_view media_type, const codec::Type* type,
                   NamedTypes& named) {
  out.key("content").open('{').key(media_type).open('{');
  if (type != nullptr) codec::nested_schema(*type, out.key("schema"), named);
  out.close('}').close('}');
}

void write_operation(JsonWriter& out, const Route& route, NamedTypes& named) {
  constexpr std::array security = {"[]", R"([{"token":[]}])", R"([{"token":["admin"]}])",
                                   R"([{"node":[]}])"};
  out.key(folded(route.method)).open('{');
  out.key("operationId").string(route.id).key("summary").string(route.summary);
  out.key("security").literal(security.at(static_cast<int>(route.audience)));
  write_parameters(out, route);
  if (route.request != nullptr) {
    write_content(out.key("requestBody").open('{'), "application/json", route.request, named);
    out.close('}');
  }
  out.key("responses").open('{').key(std::to_string(route.status)).open('{').key("description");
  out.string(route.paged ? "One page. A Link header leads to the next." : "Done.");
  write_content(out, route.media_type, route.response, named);
  out.close('}').key("default").open('{').key("description").string("Refused or failed.");
  write_content(out, "application/json", type_of<protocol::ErrorBody>(), named);
  out.close('}').close('}').close('}');
}

void write_schemas(JsonWriter& out, NamedTypes& named) {
  out.key("schemas").open('{');
  // A definition may name further records.
  for (std::set<std::string> written; written.size() < named.size();) {
    for (const auto& [name, type] : NamedTypes(named)) {
      if (!written.insert(name).second) continue;
      type->definition(out.key(name).open('{'), named);
      out.close('}');
    }
  }
  out.close('}');
}

}  // namespace

std::string openapi_of(const std::vector<Route>& routes) {
  std::map<std::string_view, std::vector<const Route*>> by_path;
  for (const Route& route : routes) by_path[route.path].push_back(&route);

  JsonWriter out;
  NamedTypes named;
  out.open('{').key("openapi").string("3.1.0");
  out.key("info").open('{').key("title").string("gpuyard").key("version").string(version()).close(
      '}');
  out.key("paths").open('{');
  for (const auto& [path, operations] : by_path) {
    out.key(path).open('{');
    for (const Route* route : operations) write_operation(out, *route, named);
    out.close('}');
  }
  out.close('}').key("components").open('{').key("securitySchemes");
  out.literal(R"({"token":{"type":"http","scheme":"bearer"},"node":{"type":"mutualTLS"}})");
  write_schemas(out, named);
  return out.close('}').close('}').take();
}

}  // namespace gpuyard::api
