// report inventory and report usage.
#include "stock/report.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/usage.h"

namespace gpuyard::cli {
namespace {

constexpr std::size_t rows_on_a_terminal = 40;

Result<std::string> parse_language(const std::string& input) {
  TRY(codec::from_value<stock::Language>(codec::Value::of(input), codec::Reading::strict));
  return input;
}

// The flag that chooses it, or nothing for tables.
Result<std::string> form_of(const os::Arguments& arguments) {
  std::string chosen;
  for (const char* form : {"json", "csv", "html", "quotas"}) {
    if (!arguments.on(form)) continue;
    if (!chosen.empty()) return invalid("give --{} or --{}, not both", chosen, form);
    chosen = form;
  }
  return chosen;
}

Result<int> print_report(const os::Arguments& arguments, std::string_view kind, net::Fields query,
                         std::size_t most_rows) {
  const std::string form = TRY(form_of(arguments));
  const bool as_file = form == "csv" || form == "html";
  if (as_file) query["format"] = form;
  if (const auto language = TRY(arguments.parsed("language", parse_language))) {
    query["language"] = *language;
  }
  const std::string body =
      TRY(TRY(Session::open()).get(api_path({"reports", kind}), std::move(query)));
  if (as_file || form == "json") {
    os::print(as_file ? body : codec::indented(body));
    return 0;
  }
  const auto report = TRY(codec::from_json<stock::Report>(body));
  const std::string quotas = report.quotas_yaml.value_or("");
  if (form == "quotas" && quotas.empty()) {
    return fail(Fault::conflict,
                "there are no quotas to suggest for that period; without --quotas the report shows "
                "what was seen");
  }
  os::print(form == "quotas" ? printable_lines(quotas) : stock::as_text(report, most_rows));
  return 0;
}

Result<int> inventory(const os::Arguments& arguments) {
  net::Fields query = TRY(usage_query(arguments));
  if (const auto since = TRY(arguments.parsed("since", parse_duration))) {
    if (!query.empty()) return invalid("give --since, or --from and --to, not both");
    if (*since < 1s) return invalid("--since must be 1s or more, such as 7d");
    query["from"] = std::to_string(unix_seconds(os::now() - *since));
  }
  return print_report(arguments, "inventory", std::move(query), rows_on_a_terminal);
}

Result<int> usage(const os::Arguments& arguments) {
  return print_report(arguments, "usage", TRY(usage_query(arguments)), SIZE_MAX);
}

std::vector<os::Flag> with_forms(std::vector<os::Flag> flags) {
  flags.push_back({"csv", "", "print CSV that Excel opens"});
  flags.push_back({"html", "", "print one page of HTML, with charts"});
  flags.push_back({"language", "en|zh", "English (the default) or Chinese", 0, {"en", "zh"}});
  return flags;
}

std::vector<os::Flag> inventory_flags() {
  return with_forms({{"since", "DURATION", "how far back to look (7d)"},
                     {"from", "WHEN", "instead: a date such as 2026-03-01, or a time ago"},
                     {"to", "WHEN", "and up to this"},
                     {"quotas", "", "print only the suggested quotas, as documents for `apply`"},
                     json_flag()});
}

}  // namespace

Commands report_commands() {
  return {{.name = "report inventory",
           .summary = "Show which cards exist, who used them, and what pooling would save.",
           .flags = inventory_flags,
           .run = inventory},
          {.name = "report usage",
           .summary = "Show card-hours, tokens and cost by day, as a table, CSV or a page.",
           .flags = [] { return with_forms(usage_flags()); },
           .run = usage}};
}

}  // namespace gpuyard::cli
