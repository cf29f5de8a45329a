// gpus and nodes.
#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "reports/node_records.h"

namespace gpuyard::cli {
namespace {

using reports::GpuRecord;
using reports::NodeRecord;

std::string reading(std::optional<double> value, std::string_view unit) {
  return value ? text("{:.0f}{}", *value, unit) : "-";
}

std::string size_text(std::optional<std::int64_t> size_mib) {
  return size_mib ? rough_size(mib(*size_mib)) : "-";
}

std::string use_of(const GpuRecord& card) {
  if (!card.holders.empty()) {
    const reports::Holder& holder = card.holders.front();
    return text("job {} of {}", holder.job, holder.user.value_or("team " + holder.team));
  }
  if (card.device.partitioned == true) return "partitioned";
  if (card.device.health == Health::failed) return "failed";
  return card.node_state == reports::NodeState::online ? "free" : cell(card.node_state);
}

std::string gpus_text(const std::vector<GpuRecord>& cards) {
  if (cards.empty()) return "The pool has no cards.\n";
  Table table(
      {"NODE", "GPU", "MODEL", "MEMORY", "USED", "LOAD", "TEMP", "POWER", "PRICE", "STATE"});
  for (const GpuRecord& card : cards) {
    const Device& device = card.device;
    const Readings& now = device.readings;
    table.add({card.node, cell(device.index),
               device.model + (device.simulated ? " (simulated)" : ""), size_text(device.total_mib),
               size_text(now.used_mib), reading(now.utilization_percent, "%"),
               reading(now.temperature_c, "C"), reading(now.power_w, "W"), cell(card.price),
               use_of(card)});
  }
  return table.render();
}

std::string enforced_text(const Enforcement& enforced) {
  std::vector<std::string_view> limits;
  for (const auto& [holds, name] : {std::pair{enforced.user, "user"},
                                    {enforced.memory, "memory"},
                                    {enforced.cpu, "cpu"},
                                    {enforced.processes, "processes"},
                                    {enforced.devices, "devices"}}) {
    if (holds) limits.emplace_back(name);
  }
  if (limits.empty()) return "nothing";
  return joined(limits, ",") + (enforced.cgroup ? text(" (cgroup {})", *enforced.cgroup) : "");
}

std::string note_on(const NodeRecord& node) {
  std::vector<std::string> notes;
  if (node.problem) notes.push_back(*node.problem);
  if (node.drain && node.drain->by) notes.push_back("drained by " + moment(node.drain->by));
  if (node.drain && node.drain->note) notes.push_back(*node.drain->note);
  if (node.state == reports::NodeState::offline)
    notes.push_back("last heard " + moment(node.last_heard));
  if (node.accounts.only) notes.push_back(text("only {}'s jobs", *node.accounts.only));
  return joined(notes, "; ");
}

std::string nodes_text(const std::vector<NodeRecord>& nodes) {
  if (nodes.empty())
    return "The pool has no nodes. `gpuyard token join` gives the line that adds one.\n";
  Table table({"NODE", "CLUSTER", "STATE", "GPUS", "FREE", "CPUS FREE", "RAM FREE", "JOBS",
               "ENFORCED", "NOTE"});
  for (const NodeRecord& node : nodes) {
    table.add({node.name, node.cluster, cell(node.state),
               (node.gpus.empty() ? "-" : joined(node.gpus, ",")) +
                   (node.simulated ? " (simulated)" : ""),
               text("{}/{}", node.free_cards, node.cards), text("{}/{}", node.free_cpus, node.cpus),
               text("{}/{}", rough_size(node.free_memory), rough_size(node.memory)),
               cell(node.jobs.size()), enforced_text(node.enforced), note_on(node)});
  }
  return table.render();
}

Result<int> gpus(const os::Arguments& arguments) {
  return print_list<GpuRecord>(arguments, api_path({"gpus"}), {}, gpus_text);
}

Result<int> nodes(const os::Arguments& arguments) {
  return print_list<NodeRecord>(arguments, api_path({"nodes"}), {}, nodes_text);
}

}  // namespace

Commands pool_commands() {
  return {
      {.name = "gpus",
       .summary = "List the pool's cards, and who holds them.",
       .flags = only_json_flag,
       .run = gpus},
      {.name = "nodes",
       .summary = "List the nodes, and what each enforces.",
       .flags = only_json_flag,
       .run = nodes},
  };
}

}  // namespace gpuyard::cli
