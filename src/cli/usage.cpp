#include "cli/usage.h"

#include <algorithm>

#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "reports/usage.h"

namespace gpuyard::cli {
namespace {

using reports::UsageRow;

// As Unix seconds. Here a duration means that long ago.
Result<std::int64_t> parse_past(std::string_view input) {
  const Moment when = TRY(parse_when(input));
  return unix_seconds(when.after ? os::now() - *when.after : when.at);
}

std::string usage_text(const std::vector<UsageRow>& rows) {
  if (rows.empty()) return "No card was used.\n";
  std::vector<std::string> header;
  std::vector<std::optional<std::string> UsageRow::*> columns;
  for (const auto& [title, column] : {std::pair{"TEAM", &UsageRow::team},
                                      {"USER", &UsageRow::user},
                                      {"MODEL", &UsageRow::model},
                                      {"CLUSTER", &UsageRow::cluster}}) {
    if (!(rows.front().*column)) continue;
    header.emplace_back(title);
    columns.push_back(column);
  }
  header.insert(header.end(), {"CARD-HOURS", text("COST ({})", rows.front().currency), ""});
  const bool any_egress =
      std::ranges::any_of(rows, [](const UsageRow& row) { return row.egress.has_value(); });
  if (any_egress) header.insert(header.end() - 1, {"OF IT EGRESS", "FETCHED"});
  const bool any_tokens =
      std::ranges::any_of(rows, [](const UsageRow& row) { return row.requests.has_value(); });
  if (any_tokens) header.insert(header.end() - 1, {"REQUESTS", "TOKENS IN", "OUT", "ESTIMATED"});
  Table table(std::move(header));
  const auto add = [&](const UsageRow& row) {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const auto column : columns) cells.push_back((row.*column).value_or(""));
    cells.insert(cells.end(), {text("{:.3f}", row.card_seconds / 3600), cell(row.cost),
                               row.simulated ? "simulated" : ""});
    if (any_egress) {
      cells.insert(cells.end() - 1,
                   {cell(row.egress), row.egress_bytes ? rough_size({*row.egress_bytes}) : "-"});
    }
    if (any_tokens) {
      cells.insert(cells.end() - 1, {cell(row.requests), cell(row.input_tokens),
                                     cell(row.output_tokens), cell(row.estimated_tokens)});
    }
    table.add(std::move(cells));
  };
  std::map<bool, UsageRow> totals;
  for (const UsageRow& row : rows) {
    add(row);
    UsageRow& total = totals[row.simulated];
    total.*columns.front() = "total";
    total.simulated = row.simulated;
    total.card_seconds += row.card_seconds;
    total.cost += row.cost;
    for (const auto count : {&UsageRow::requests, &UsageRow::input_tokens, &UsageRow::output_tokens,
                             &UsageRow::estimated_tokens}) {
      if (row.*count) total.*count = (total.*count).value_or(0) + *(row.*count);
    }
    if (!row.egress) continue;
    total.egress = total.egress.value_or(Money{}) + *row.egress;
    total.egress_bytes = total.egress_bytes.value_or(0) + row.egress_bytes.value_or(0);
  }
  for (const auto& [_, total] : totals) {
    if (rows.size() > totals.size()) add(total);
  }
  return table.render();
}

Result<int> usage(const os::Arguments& arguments) {
  return print_list<UsageRow>(arguments, api_path({"usage"}), TRY(usage_query(arguments)),
                              usage_text);
}

}  // namespace

Result<net::Fields> usage_query(const os::Arguments& arguments) {
  net::Fields query = query_of(arguments, {"by", "team", "user"});
  const auto from = TRY(arguments.parsed("from", parse_past));
  const auto to = TRY(arguments.parsed("to", parse_past));
  if (from && to && *from >= *to) return invalid("--from must be before --to");
  if (from) query["from"] = std::to_string(*from);
  if (to) query["to"] = std::to_string(*to);
  return query;
}

std::vector<os::Flag> usage_flags() {
  return {{"by",
           "KEY,...",
           "some of team, user, model and cluster (team,user,model)",
           0,
           {"team", "user", "model", "cluster"}},
          {"from", "WHEN", "a date such as 2026-03-01, or a time ago such as 7d"},
          {"to", "WHEN", "up to, but not including, this"},
          {"team", "NAME", "only this team's"},
          {"user", "NAME", "only this user's"},
          json_flag()};
}

Commands usage_commands() {
  return {{.name = "usage",
           .summary = "Sum up card-hours, tokens and their cost.",
           .flags = usage_flags,
           .run = usage}};
}

}  // namespace gpuyard::cli
