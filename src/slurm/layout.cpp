#include "slurm/layout.h"

#include <algorithm>

#include "base/text.h"
#include "model/job_spec.h"

namespace gpuyard::slurm {
namespace {

constexpr std::int64_t most_cpus = 65'536;  // and tasks, on one node
constexpr std::int64_t most_mib = 1 << 30;

std::int64_t share_of(std::int64_t whole, std::int64_t parts) {
  return (whole + parts - 1) / parts;
}

std::int64_t count_of(const std::optional<Cards>& cards) {
  return cards ? cards->count : 0;
}

std::int64_t cards_on_each(const Request& request) {
  return std::max(count_of(request.gres), count_of(request.gpus_per_node));
}

// As far as it does not hang on the number of nodes.
std::optional<std::int64_t> fixed_tasks(const Request& request) {
  if (request.tasks) return request.tasks;
  const std::int64_t cards = count_of(request.gpus);
  if (cards > 0 && count_of(request.gpus_per_task) > 0)
    return share_of(cards, request.gpus_per_task->count);
  if (cards > 0 && request.tasks_per_gpu) return cards * *request.tasks_per_gpu;
  return std::nullopt;
}

Result<std::string> type_of_cards(const Request& request) {
  std::string type;
  for (const auto& cards :
       {request.gpus, request.gpus_per_node, request.gpus_per_task, request.gres}) {
    if (!cards || cards->type.empty()) continue;
    if (!type.empty() && type != cards->type)
      return invalid("the cards are to be both {} and {}", quoted(type), quoted(cards->type));
    type = cards->type;
  }
  return type;
}

Result<std::optional<Bytes>> memory_of(const Request& request, const Layout& layout) {
  if (!request.memory) return std::nullopt;
  const auto [amount, per] = *request.memory;
  const std::int64_t times = per == Memory::Per::cpu   ? layout.cpus
                             : per == Memory::Per::gpu ? layout.gpus.count
                                                       : 1;
  if (times == 0) return invalid("--mem-per-gpu is given, but no card is asked for");
  if (in_mib(amount) * times > most_mib) return invalid("a node would need over 1024T of memory");
  return mib(in_mib(amount) * times);
}

}  // namespace

Result<NodeRange> nodes_for(const Request& request) {
  const auto tasks = fixed_tasks(request);
  const std::int64_t cards = count_of(request.gpus);
  std::int64_t needed = 1;
  if (tasks && request.tasks_per_node) needed = share_of(*tasks, *request.tasks_per_node);
  if (cards > 0 && cards_on_each(request) > 0)
    needed = std::max(needed, share_of(cards, cards_on_each(request)));

  const std::int64_t allowed = request.most_nodes.value_or(max_members);
  if (needed > allowed) return invalid("this takes {} nodes, and may have {}", needed, allowed);
  if (cards > 0 && cards < request.fewest_nodes)
    return invalid("--gpus={} leaves one of {} nodes without a card", cards, *request.fewest_nodes);

  std::int64_t most = request.most_nodes.value_or(needed);
  const bool open = !request.tasks_per_node && cards_on_each(request) == 0;
  if (!request.most_nodes && open) most = std::min(allowed, tasks.value_or(cards));
  if (cards > 0) most = std::min(most, cards);
  if (tasks) most = std::min(most, *tasks);
  most = std::max(most, needed);
  const std::int64_t fewest =
      std::clamp<std::int64_t>(request.fewest_nodes.value_or(1), needed, most);
  return NodeRange{static_cast<int>(fewest), static_cast<int>(most)};
}

Result<Layout> lay_out(const Request& request, int nodes) {
  if (request.cpus_per_gpu && request.cpus_per_task)
    return invalid("give only one of --cpus-per-gpu and --cpus-per-task");
  std::int64_t cards = std::max(cards_on_each(request), share_of(count_of(request.gpus), nodes));
  std::optional<std::int64_t> named = fixed_tasks(request);
  if (!named && request.tasks_per_node) named = std::int64_t{*request.tasks_per_node} * nodes;
  if (!named && request.tasks_per_gpu) named = *request.tasks_per_gpu * cards * nodes;
  if (named == 0) return invalid("--ntasks-per-gpu needs a number of cards, or of tasks");

  const std::int64_t tasks = named.value_or(nodes);
  const std::int64_t fullest = share_of(tasks, nodes);
  if (fullest > most_cpus) return invalid("a node would have {} tasks", fullest);
  cards = std::max(cards, fullest * count_of(request.gpus_per_task));
  if (request.tasks_per_gpu) cards = std::max(cards, share_of(fullest, *request.tasks_per_gpu));
  if (cards > max_cards) return invalid("a node would need {} cards", cards);
  if (cards == 0 && request.cpus_per_gpu)
    return invalid("--cpus-per-gpu is given, but no card is asked for");
  const std::int64_t cpus = std::max({fullest * request.cpus_per_task.value_or(1),
                                      cards * request.cpus_per_gpu.value_or(0),
                                      std::int64_t{request.fewest_cpus.value_or(1)}});
  if (cpus > most_cpus) return invalid("a node would need {} processors", cpus);

  Layout layout{.tasks_named = named.has_value(), .cpus = static_cast<int>(cpus)};
  layout.gpus.type = TRY(type_of_cards(request));
  layout.gpus.count = static_cast<int>(cards);
  for (int rank = 0; rank < nodes; ++rank)
    layout.tasks.push_back(static_cast<int>(tasks / nodes) + (rank < tasks % nodes ? 1 : 0));
  layout.memory = TRY(memory_of(request, layout));
  return layout;
}

}  // namespace gpuyard::slurm
