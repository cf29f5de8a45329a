#include "slurm/request.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/job_spec.h"

namespace gpuyard::slurm {
namespace {

constexpr int most_of_anything = 1 << 24;

using Setter = Status (*)(const Option&, Request&);

template <auto member>
Status set_text(const Option& option, Request& request) {
  if (option.value->empty()) return invalid("is empty");
  request.*member = option.value;
  return {};
}

template <auto member>
Status set_count(const Option& option, Request& request) {
  request.*member = static_cast<int>(TRY(parse_integer(*option.value, 1, most_of_anything)));
  return {};
}

template <auto member, auto parse>
Status set_parsed(const Option& option, Request& request) {
  request.*member = TRY(parse(*option.value));
  return {};
}

template <Memory::Per per>
Status set_memory(const Option& option, Request& request) {
  if (request.memory && request.memory->per != per && option.line > 0)
    return invalid("give only one of --mem, --mem-per-cpu and --mem-per-gpu");
  request.memory = {TRY(parse_memory(*option.value)), per};
  return {};
}

template <bool requeue>
Status set_requeue(const Option& /*option*/, Request& request) {
  request.requeue = requeue;
  return {};
}

Status set_nodes(const Option& option, Request& request) {
  const auto ends = split(*option.value, '-');
  if (ends.size() > 2) return invalid("{} is no count, or range of counts", quoted(*option.value));
  request.fewest_nodes = TRY(parse_integer(ends.front(), 1, max_members));
  request.most_nodes = TRY(parse_integer(ends.back(), *request.fewest_nodes, max_members));
  return {};
}

Status set_partitions(const Option& option, Request& request) {
  const auto names = split(*option.value, ',');
  if (std::ranges::count(names, "") > 0) return invalid("a partition has no name");
  request.partitions.assign(names.begin(), names.end());
  return {};
}

Status set_open_mode(const Option& option, Request& request) {
  const std::string mode = folded(*option.value);
  request.append = mode.starts_with('a');
  if (request.append || mode.starts_with('t')) return {};
  return invalid("is append or truncate, not {}", quoted(*option.value));
}

Status set_nothing(const Option& /*option*/, Request& /*request*/) {
  return {};
}

const std::map<std::string_view, Setter>& setters() {
  static const std::map<std::string_view, Setter> table = {
      {"account", set_text<&Request::account>},
      {"array", set_parsed<&Request::array, parse_array>},
      {"chdir", set_text<&Request::folder>},
      {"cpus-per-gpu", set_count<&Request::cpus_per_gpu>},
      {"cpus-per-task", set_count<&Request::cpus_per_task>},
      {"dependency", set_parsed<&Request::dependencies, parse_dependencies>},
      {"error", set_text<&Request::error>},
      {"gpus", set_parsed<&Request::gpus, parse_gpus>},
      {"gpus-per-node", set_parsed<&Request::gpus_per_node, parse_gpus>},
      {"gpus-per-task", set_parsed<&Request::gpus_per_task, parse_gpus>},
      {"gres", set_parsed<&Request::gres, parse_gres>},
      {"ignore-pbs", set_nothing},
      {"input", set_text<&Request::input>},
      {"job-name", set_text<&Request::name>},
      {"mem", set_memory<Memory::Per::node>},
      {"mem-per-cpu", set_memory<Memory::Per::cpu>},
      {"mem-per-gpu", set_memory<Memory::Per::gpu>},
      {"mincpus", set_count<&Request::fewest_cpus>},
      {"no-requeue", set_requeue<false>},
      {"nodes", set_nodes},
      {"ntasks", set_count<&Request::tasks>},
      {"ntasks-per-gpu", set_count<&Request::tasks_per_gpu>},
      {"ntasks-per-node", set_count<&Request::tasks_per_node>},
      {"open-mode", set_open_mode},
      {"output", set_text<&Request::output>},
      {"partition", set_partitions},
      {"requeue", set_requeue<true>},
      {"time", set_parsed<&Request::time, parse_time>},
  };
  return table;
}

}  // namespace

Result<Request> request_of(const std::vector<Option>& options) {
  Request request;
  for (const Option& option : options) {
    const auto setter = setters().find(option.name);
    if (setter == setters().end()) {
      request.others.push_back(option);
      continue;
    }
    Status set = in_field("--" + option.name, setter->second(option, request));
    if (!set) set.error().line = option.line;
    TRY(set);
  }
  return request;
}

Error refusal_of(const Option& other) {
  return {.fault = Fault::invalid,
          .message = other.known ? text("--{} means nothing to gpuyard", other.name)
                                 : text("there is no option {}{}", quoted(other.name),
                                        nearest_option(other.name)),
          .line = other.line};
}

}  // namespace gpuyard::slurm
