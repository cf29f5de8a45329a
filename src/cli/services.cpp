// services, service scale and service restart.
#include "cli/services.h"

#include <algorithm>

#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/output.h"

namespace gpuyard::cli {
namespace {

using api::ServiceRecord;

constexpr std::ptrdiff_t lines_of_a_log = 15;

std::string time_text(double seconds) {
  if (seconds >= 1) return text("{:.1f}s", seconds);
  return seconds >= 0.01 ? text("{:.0f}ms", seconds * 1000) : text("{:.1f}ms", seconds * 1000);
}

std::string percentiles_text(const std::optional<gateway::Percentiles>& times) {
  if (!times) return "-";
  return text("{} / {} / {}", time_text(times->p50), time_text(times->p95), time_text(times->p99));
}

// Rounded down, so that only a service that failed nobody has 100%.
std::string availability_text(const ServiceRecord& service) {
  if (!service.availability) return "-";
  return text("{}%", decimal_text(static_cast<std::int64_t>(*service.availability * 1e5), 3));
}

std::string replicas_text(const ServiceRecord& service) {
  return text("{}/{}{}", service.ready, service.wanted,
              service.spares > 0 ? text(" +{} spare", service.spares) : "");
}

std::string services_text(const std::vector<ServiceRecord>& services) {
  if (services.empty()) return "There are no services. `gpuyard serve MODEL` starts one.\n";
  Table table({"NAME", "TEAM", "STATE", "READY", "BUSY", "WAITING", "FIRST TOKEN P50 / P95 / P99",
               "AVAILABLE", text("COST/1M ({})", services.front().currency), ""});
  std::string notes;
  for (const ServiceRecord& one : services) {
    table.add({one.name, one.team, cell(one.state), replicas_text(one), cell(one.figures.in_flight),
               cell(one.figures.waiting), percentiles_text(one.figures.first_token),
               availability_text(one), cents_cell(one.cost_per_million),
               one.simulated ? "simulated" : ""});
    if (!one.setback) continue;
    notes += printable(text("{0}: {1}; see `gpuyard services {0}`", one.name,
                            one.rolled_back.value_or("a replica failed: " + one.setback->reason))) +
             "\n";
  }
  return table.render() + (notes.empty() ? "" : "\n" + notes);
}

std::string replica_table(const ServiceRecord& service) {
  Table table(
      {"JOB", "STATE", "REVISION", "CLUSTER", "NODE", "GPUS", "BUSY", "REQUESTS", "TOKENS/S", ""});
  for (const api::ReplicaRecord& one : service.replicas) {
    const auto& speed = one.figures.tokens_per_second;
    table.add({cell(one.job), text("{}{}", one.state, one.spare ? " (spare)" : ""),
               cell(one.revision), cell(one.cluster), cell(one.node), cell(one.gpus),
               cell(one.figures.in_flight), cell(one.figures.requests),
               speed ? text("{:.0f}", *speed) : "-", one.reason.value_or("")});
  }
  return table.render();
}

std::string service_text(Session& session, const ServiceRecord& service) {
  const gateway::Figures& figures = service.figures;
  const auto [min, max] = service.range;
  Table facts;
  facts.add({"service", text("{}, of team {}{}", service.name, service.team,
                             service.simulated ? " (on simulated nodes)" : "")});
  facts.add({"state", cell(service.state)});
  facts.add({"url", service.url});
  facts.add({"replicas", replicas_text(service) +
                             (min == max ? "" : text(", scaling from {} to {}", min, max))});
  facts.add({"now", text("{} being answered, {} waiting", figures.in_flight, figures.waiting)});
  facts.add({"last hour", text("{} answered, {} failed; {} retried, {} resumed", figures.answered,
                               figures.failed, figures.retried, figures.resumed)});
  facts.add({"available", availability_text(service)});
  facts.add({"first token", percentiles_text(figures.first_token) +
                                (figures.first_token ? " (p50 / p95 / p99)" : "")});
  facts.add({"whole answer", percentiles_text(figures.whole)});
  if (const auto& [input, output] = service.token_prices; service.token_prices != TokenPrices{})
    facts.add(
        {"prices", text("{} in and {} out, {} a million tokens", input, output, service.currency)});
  if (service.cost) {
    facts.add({"cards", text("{} {} for {} so far{}", cents_cell(service.cost), service.currency,
                             counted(*service.tokens, "token"),
                             service.cost_per_million
                                 ? text(", {} a million", cents_cell(service.cost_per_million))
                                 : "")});
  }
  if (service.rolled_back) facts.add({"update", *service.rolled_back});
  if (service.next_try) facts.add({"next try", moment(service.next_try)});
  std::string out = facts.render();
  if (!service.replicas.empty()) out += "\n" + replica_table(service);
  if (service.setback) out += "\n" + setback_text(session, *service.setback);
  return out;
}

Result<int> services(const os::Arguments& arguments) {
  if (arguments.operands.empty())
    return print_list<ServiceRecord>(arguments, api_path({"services"}), {}, services_text);
  Session session = TRY(Session::open());
  return print_record<ServiceRecord>(
      arguments, TRY(session.get(api_path({"services", arguments.operands[0]}))),
      [&](const ServiceRecord& one) { return service_text(session, one); });
}

Result<int> change(const os::Arguments& arguments, std::string_view verb, std::string body) {
  const std::string json =
      TRY(TRY(Session::open())
              .send("POST", api_path({"services", arguments.operands[0], verb}), std::move(body)));
  return print_record<ServiceRecord>(arguments, json, [](const ServiceRecord& one) {
    return printable(text("Service {} is {}, with {} replicas ready", one.name, one.state,
                          replicas_text(one))) +
           "\n";
  });
}

Result<int> scale(const os::Arguments& arguments) {
  const auto count = [](std::string_view word) { return parse_integer(word, 0, max_replicas); };
  const auto min = static_cast<int>(TRY(count(arguments.operands[1])));
  const auto max = static_cast<int>(TRY(count(arguments.operands.back())));
  return change(arguments, "scale", codec::to_json(api::ScaleRequest{{min, max}}));
}

std::vector<std::string> service_names() {
  std::vector<std::string> names;
  auto session = Session::open();
  if (!session) return names;
  for (const auto& one : session->records<ServiceRecord>(api_path({"services"}))
                             .value_or(std::vector<ServiceRecord>()))
    names.push_back(one.name);
  return names;
}

}  // namespace

std::string setback_text(Session& session, const Setback& setback) {
  if (!setback.job) return printable(text("No replica can be made: {}", setback.reason)) + "\n";
  std::string out = printable(text("Replica {} failed at {}: {}", *setback.job, moment(setback.at),
                                   setback.reason)) +
                    "\n";
  const auto log = session.get(api_path({"jobs", to_text(*setback.job), "logs"}));
  if (!log || trimmed(*log).empty()) return out;
  const auto lines = split(trimmed(*log), '\n');
  for (auto line = lines.end() - std::min(std::ssize(lines), lines_of_a_log); line != lines.end();
       ++line)
    out += "  | " + printable(*line) + "\n";
  return out + text("`gpuyard logs {}` has all of its log.\n", *setback.job);
}

Commands service_commands() {
  return {{.name = "services",
           .summary = "List services, or show one with its replicas.",
           .operands = "[NAME]",
           .max_operands = 1,
           .flags = only_json_flag,
           .run = services,
           .complete = service_names},
          {.name = "service scale",
           .summary = "Set how many replicas a service has; 0 stops it.",
           .operands = "NAME MIN [MAX]",
           .min_operands = 2,
           .max_operands = 3,
           .flags = only_json_flag,
           .run = scale,
           .complete = service_names},
          {.name = "service restart",
           .summary = "Replace a service's replicas, a few at a time.",
           .operands = "NAME",
           .min_operands = 1,
           .max_operands = 1,
           .flags = only_json_flag,
           .run = [](const os::Arguments& arguments) { return change(arguments, "restart", ""); },
           .complete = service_names}};
}

}  // namespace gpuyard::cli
