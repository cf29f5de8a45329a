// node drain, resume and remove.
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "reports/node_records.h"

namespace gpuyard::cli {
namespace {

using reports::NodeRecord;

std::string state_text(const NodeRecord& node) {
  return text("{} is {}, with {}\n", printable(node.name), node.state,
              counted(std::ssize(node.jobs), "job"));
}

std::string removed_text(const NodeRecord& node) {
  return text("{} is removed, and its identity revoked\n", printable(node.name));
}

Result<int> for_each_node(const os::Arguments& arguments, const net::Request& request,
                          std::string (*render)(const NodeRecord&)) {
  Session session = TRY(Session::open());
  for (const std::string& node : arguments.operands) {
    const std::string path = api_path({"nodes", node}) + request.path;
    const std::string json = TRY(session.send(request.method, path, request.body, request.query));
    os::print(render(TRY(codec::from_json<NodeRecord>(json))));
  }
  return 0;
}

Result<int> drain(const os::Arguments& arguments) {
  const api::DrainRequest request{TRY(arguments.parsed("by", parse_duration)),
                                  arguments.on("evict"), arguments.value("note")};
  return for_each_node(
      arguments, {.method = "POST", .path = "/drain", .body = codec::to_json(request)}, state_text);
}

Result<int> resume(const os::Arguments& arguments) {
  return for_each_node(arguments, {.method = "POST", .path = "/resume"}, state_text);
}

Result<int> remove(const os::Arguments& arguments) {
  return for_each_node(arguments, {.method = "DELETE", .query = query_of(arguments, {"force"})},
                       removed_text);
}

os::Command node_command(const char* name, const char* summary,
                         Result<int> (*run)(const os::Arguments&), std::vector<os::Flag> flags) {
  return {.name = name,
          .summary = summary,
          .operands = "NODE...",
          .min_operands = 1,
          .max_operands = -1,
          .flags = [flags = std::move(flags)] { return flags; },
          .run = run,
          .complete = node_names};
}

}  // namespace

Commands node_commands() {
  return {
      node_command("node drain", "Let a node's jobs end, and start no more.", drain,
                   {{"by", "DURATION", "still admit jobs whose time limit ends within this"},
                    {"evict", "", "requeue the running jobs that allow it"},
                    {"note", "TEXT", "shown by `nodes`"}}),
      node_command("node resume", "End a drain.", resume, {}),
      node_command("node remove", "Take a node out of the pool.", remove,
                   {{"force", "", "even if it is running jobs, which are then lost"}}),
  };
}

}  // namespace gpuyard::cli
