// Reports for people: the inventory and usage, as JSON, CSV or a page.
#include "api/ledger_query.h"
#include "auth/permissions.h"
#include "os/system.h"
#include "stock/calendar.h"
#include "stock/reckoner.h"
#include "stock/usage_report.h"

namespace gpuyard::api {
namespace {

using stock::Format;
using stock::Language;
using stock::Report;

constexpr std::int64_t latest_second = 253'402'214'400;  // the last day of 9999

Status check_period(store::Period period) {
  TRY(in_field("from", check_range(period.from, 0, latest_second)));
  if (period.from < period.to) return {};
  return in_field("from", invalid("must be before `to`, which is now if it is left out"));
}

// The page is for saving. Whoever opens it here all the same gives it nothing of this origin's.
net::Response file_response(const std::string& name, Format format, std::string bytes) {
  net::Response response = bytes_response(std::move(bytes));
  response.headers["content-type"] = text("text/{}; charset=utf-8", format);
  response.headers["content-disposition"] = text("attachment; filename=\"{}.{}\"", name, format);
  response.headers["content-security-policy"] =
      "sandbox; default-src 'none'; style-src 'unsafe-inline'";
  return response;
}

Answer in_format(const Call& call, Format format, std::string_view kind, const Report& report,
                 const stock::Grid* whole_csv = nullptr) {
  if (format == Format::json) return answer(report);
  const stock::Calendar calendar{call.pool.engine.config()->pool.timezone};
  const std::string name =
      text("gpuyard-{}-{}", kind, stock::date_text(calendar.day_of(report.to - 1)));
  if (format == Format::html) return file_response(name, format, stock::as_html(report));
  return file_response(name, format,
                       whole_csv != nullptr ? stock::as_csv(*whole_csv) : stock::as_csv(report));
}

Answer inventory(Call& call) {
  if (!auth::sees_everything(call.user)) {
    return fail(Fault::forbidden, "only an admin or an auditor may see the inventory");
  }
  const Format format = TRY(call.query("format", Format::json));
  const Language language = TRY(call.query("language", Language::en));
  const Time now = os::now();
  const std::int64_t next_second = unix_seconds(now) + 1;
  const std::int64_t to =
      std::clamp<std::int64_t>(TRY(call.query("to", next_second)), 0, next_second);
  const std::int64_t from = TRY(call.query("from", std::max<std::int64_t>(to - stock::week_s, 0)));
  TRY(check_period({from, to}));

  const auto config = call.pool.engine.config();
  stock::InventoryReport report = TRY(call.pool.reckoner->sum(config, from, to));
  TRY(census::walk(call.pool.engine, [&](const census::Sighting& node) { report.enrol(node); }));
  return in_format(call, format, "inventory", report.finish(from, to, language, now));
}

Answer usage(Call& call) {
  const Format format = TRY(call.query("format", Format::json));
  const Language language = TRY(call.query("language", Language::en));
  const store::Period period = TRY(period_in(call));
  TRY(check_period(period));
  const auto config = call.pool.engine.config();
  stock::UsageReport sums(config->pool, {.by = TRY(usage_keys_in(call)),
                                         .from = period.from,
                                         .to = period.to,
                                         .team = call.query("team"),
                                         .user = call.query("user"),
                                         .partial = !auth::sees_everything(call.user)});
  TRY(for_each_entry(call, period, [&](const LedgerEntry& entry) { sums.add(entry); }));
  const Report report = sums.finish(language, os::now());
  const stock::Grid& totals = *report.sections.back().table;
  if (totals.rows.empty()) TRY(check_named_filters(call));
  return in_format(call, format, "usage", report, &totals);
}

std::vector<QueryParameter> with_forms(std::vector<QueryParameter> query) {
  query.push_back({"format", "string", "json (the default); or csv or html, as a file to save"});
  query.push_back({"language", "string", "en (the default) or zh"});
  return query;
}

}  // namespace

std::vector<Route> report_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/reports/inventory",
       .id = "reportInventory",
       .summary = "What exists, who used it, and what pooling would save. For admins and auditors.",
       .handle = inventory,
       .query = with_forms({{"from", "integer", "Unix seconds; left out: a week before `to`"},
                            {"to", "integer", "Unix seconds; left out: now"}}),
       .response = type_of<Report>()},
      {.method = "GET",
       .path = "/api/v1/reports/usage",
       .id = "reportUsage",
       .summary = "The sums of /usage, with a chart by day.",
       .handle = usage,
       .query = with_forms(ledger_parameters()),
       .response = type_of<Report>()},
  };
}

}  // namespace gpuyard::api
