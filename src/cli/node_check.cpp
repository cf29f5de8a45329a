// node check.
#include <algorithm>
#include <thread>

#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/network.h"
#include "cli/output.h"
#include "codec/device_types.h"
#include "reports/node_records.h"

namespace gpuyard::cli {
namespace {

using reports::NodeRecord;

constexpr Duration poll_interval = 500ms;

std::string against(std::optional<double> seen, std::optional<double> expected) {
  if (!seen) return "-";
  return expected ? text("{:.0f} of {:.0f}", *seen, *expected) : text("{:.0f}", *seen);
}

std::string_view verdict_text(Health verdict) {
  constexpr auto words = names("passed", "passed, with a warning", "FAILED", "not tried");
  return words[static_cast<std::size_t>(verdict)];
}

std::string result_text(const NodeRecord& node) {
  const BurnIn& result = *node.burn_in;
  Table table({"GPU", "MODEL", "FP16 TFLOPS", "GB/S", "PEAK W", "PEAK C", "THROTTLED", "VERDICT"});
  std::string remarks;
  for (const Trial& card : result.cards) {
    table.add({cell(card.index), card.model + (node.simulated ? " (simulated)" : ""),
               against(card.fp16_tflops, card.expected_fp16_tflops),
               against(card.bandwidth_gbs, card.expected_bandwidth_gbs),
               against(card.peak_power_w, card.expected_power_w),
               against(card.peak_temperature_c, card.warn_c),
               !card.throttled   ? "-"
               : *card.throttled ? "yes"
                                 : "no",
               std::string(verdict_text(card.verdict))});
    for (const std::string& remark : card.remarks) {
      remarks += text("Card {} {}.\n", card.index, printable(remark));
    }
  }
  return text("{}: a burn-in of {}, ended {}\n{}{}", printable(node.name),
              duration_text(result.order.duration), moment(result.ended), table.render(), remarks);
}

std::string progress_text(const NodeRecord& node) {
  const std::string name = printable(node.name);
  if (node.state == reports::NodeState::offline)
    return name + " is offline; its check waits for it";
  if (node.state == reports::NodeState::observing)
    return name + " now only observes; its check waits until it is a full node again";
  if (!node.jobs.empty()) {
    return text("{} takes no new work, and its check waits for {} to end", name,
                counted(std::ssize(node.jobs), "job"));
  }
  return text("{} is under load for {}", name, duration_text(node.burn_in_due->duration));
}

Result<NodeRecord> await_result(Session& session, NodeRecord node) {
  const std::optional<BurnInOrder> order = node.burn_in_due;
  for (std::string told; order && node.burn_in_due == order;) {
    const std::string progress = progress_text(node);
    if (std::exchange(told, progress) != progress) os::tell(progress);
    std::this_thread::sleep_for(poll_interval);
    node = TRY(codec::from_json<NodeRecord>(TRY(session.get(api_path({"nodes", node.name})))));
  }
  return node;
}

Result<std::string> ask(Session& session, const os::Arguments& arguments, const std::string& node) {
  if (arguments.on("last")) return session.get(api_path({"nodes", node}));
  const std::string path = api_path({"nodes", node, "check"});
  if (arguments.on("cancel")) return session.send("DELETE", path);
  const api::CheckRequest request{TRY(arguments.parsed("time", parse_duration))};
  return session.send("POST", path, codec::to_json(request));
}

bool passed(const NodeRecord& node) {
  return std::ranges::all_of(node.burn_in->cards, [](const Trial& card) {
    return card.verdict == Health::ok || card.verdict == Health::warning;
  });
}

Result<int> check(const os::Arguments& arguments) {
  const bool starts = arguments.on("detach") || arguments.value("time");
  if (int{starts} + int{arguments.on("cancel")} + int{arguments.on("last")} > 1) {
    return invalid("--cancel and --last start no check, and go with no other flag but --json");
  }
  if (arguments.on("network")) return check_network(arguments);
  if (arguments.on("tcp")) return invalid("--tcp goes with --network");
  if (arguments.operands.empty()) return invalid("node check needs NODE..., or --network");
  const bool reports = !arguments.on("detach") && !arguments.on("cancel");
  Session session = TRY(Session::open());
  std::vector<NodeRecord> nodes;
  nodes.reserve(arguments.operands.size());
  for (const std::string& name : arguments.operands) {
    nodes.push_back(TRY(codec::from_json<NodeRecord>(TRY(ask(session, arguments, name)))));
  }
  int status = 0;
  for (NodeRecord& node : nodes) {
    if (reports && !arguments.on("last")) node = TRY(await_result(session, node));
    if (reports && !node.burn_in) {
      return fail(Fault::conflict, "{} has not yet been checked", printable(node.name));
    }
    if (reports && !passed(node)) status = 1;
    if (arguments.on("json")) continue;
    os::print(reports            ? result_text(node)
              : node.burn_in_due ? progress_text(node) + "\n"
                                 : text("The check of {} is cancelled\n", printable(node.name)));
  }
  if (arguments.on("json")) os::print(codec::indented(codec::to_json(nodes)));
  return status;
}

std::vector<os::Flag> check_flags() {
  return {
      {"time", "DURATION",
       text("under load (default: the cluster's burn_in, or {}; 3s for TCP)",
            duration_text(usual_burn_in))},
      {"network", "", "measure the bandwidth between the nodes; with none, a few of each cluster"},
      {"tcp", "", "with --network: try no all-reduce, and leave the cards alone"},
      {"detach", "", "do not wait for the result"},
      {"last", "", "show the last result, and start nothing"},
      {"cancel", "", "end a check that is due or running"},
      json_flag()};
}

}  // namespace

Commands node_check_commands() {
  return {
      {.name = "node check",
       .summary = "Load all of a node's cards and say how each bore it, or measure the network.",
       .operands = "[NODE...]",
       .max_operands = -1,
       .flags = check_flags,
       .run = check,
       .complete = node_names}};
}

}  // namespace gpuyard::cli
