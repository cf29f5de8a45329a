#include "stock/usage_report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

namespace gpuyard::stock {
namespace {

using reports::UsageKey;
using reports::UsageRow;

constexpr std::int64_t most_days = 400;  // in the chart
constexpr std::size_t most_series = 7;   // as many as the page has colours

const std::optional<std::string>& value_of(const UsageRow& row, UsageKey key) {
  constexpr std::array members = {&UsageRow::team, &UsageRow::user, &UsageRow::model,
                                  &UsageRow::cluster};
  return row.*members.at(static_cast<int>(key));
}

Column column_of(UsageKey key, const Speaker& say) {
  constexpr std::array english = {"Team", "User", "Model", "Cluster"};
  constexpr std::array chinese = {"团队", "用户", "型号", "集群"};
  return say.words(std::string(to_text(key)), english.at(static_cast<int>(key)),
                   chinese.at(static_cast<int>(key)));
}

template <class T>
Cell cell_of(const std::optional<T>& value) {
  return value ? text("{}", *value) : Cell();
}

std::string card_hours(double card_seconds) {
  return text("{:.3f}", card_seconds / hour_s);
}

// The largest first. Those beyond the colours become one.
std::vector<Series> ranked(const std::map<std::string, std::vector<double>>& by_name,
                           const Speaker& say) {
  std::vector<std::pair<double, std::string>> order;
  for (const auto& [name, values] : by_name) {
    double sum = 0;
    for (const double value : values) sum += value;
    if (sum > 0) order.emplace_back(-sum, name);
  }
  std::ranges::sort(order);
  std::vector<Series> series;
  for (const auto& [_, name] : order) {
    const std::vector<double>& values = by_name.at(name);
    if (series.size() < most_series) {
      series.push_back({name, {values.begin(), values.end()}});
      continue;
    }
    series.back().name = say("(all others)", "（其他）");
    for (std::size_t day = 0; day < values.size(); ++day) *series.back().values[day] += values[day];
  }
  for (Series& one : series) {
    for (auto& value : one.values) value = std::round(*value * 1e6) / 1e6;
  }
  return series;
}

void add_figures(const UsageRow& total, Report& report) {
  const Speaker say{report.language};
  const auto add = [&](const std::string& label, const std::string& value) {
    report.figures.push_back({total.simulated ? say.of_simulated(label) : label, value});
  };
  // The table has every digit.
  constexpr std::int64_t cent = 10'000;
  const Money cost = total.cost.count < 100 * cent
                         ? total.cost
                         : Money{(total.cost.count + cent / 2) / cent * cent};
  add(say("Cost ({})", "费用 ({})", report.currency), grouped(to_text(cost)));
  add(say("Card-hours", "卡时"), grouped(card_hours(total.card_seconds)));
  if (total.requests == 0) return;
  add(say("Tokens in", "输入 token"), grouped(std::to_string(*total.input_tokens)));
  add(say("Tokens out", "输出 token"), grouped(std::to_string(*total.output_tokens)));
}

// By whether the cards are simulated.
std::map<bool, UsageRow> totals_of(const std::vector<UsageRow>& rows) {
  std::map<bool, UsageRow> totals;
  for (const UsageRow& row : rows) {
    UsageRow& total = totals[row.simulated];
    total.simulated = row.simulated;
    total.cost += row.cost;
    total.card_seconds += row.card_seconds;
    for (const auto count :
         {&UsageRow::requests, &UsageRow::input_tokens, &UsageRow::output_tokens})
      total.*count = (total.*count).value_or(0) + (row.*count).value_or(0);
  }
  return totals;
}

}  // namespace

UsageReport::UsageReport(const Pool& pool, UsageQuestion question)
    : calendar_{pool.timezone},
      currency_(pool.currency),
      question_(std::move(question)),
      totals_(question_.by, question_.from, question_.to) {
  std::set<UsageKey> seen;
  std::erase_if(question_.by, [&](UsageKey key) { return !seen.insert(key).second; });
}

void UsageReport::add(const LedgerEntry& entry) {
  totals_.add(entry);
  const std::int64_t first = std::max(entry.from, question_.from);
  const std::int64_t last = std::min(std::max(entry.to - 1, entry.from), question_.to - 1);
  if (first > last) return;
  first_second_ = std::min(first_second_.value_or(first), first);
  const std::int64_t last_day = calendar_.day_of(last);
  for (auto day = std::max(calendar_.day_of(first), last_day - most_days); day <= last_day; ++day) {
    auto sums = days_.find(day);
    if (sums == days_.end()) {
      sums = days_
                 .emplace(day, reports::Usage({question_.by.front()},
                                              std::max(calendar_.start_of(day), question_.from),
                                              std::min(calendar_.start_of(day + 1), question_.to)))
                 .first;
    }
    sums->second.add(entry);
  }
}

Section UsageReport::days_section(const Report& report, bool simulated, bool priced) const {
  const Speaker say{report.language};
  Section section{
      .id = "days",
      .title = priced ? say("Cost by day", "每日费用") : say("Card-hours by day", "每日卡时")};
  if (simulated) section.title = say.of_simulated(section.title);
  const std::int64_t last = calendar_.day_of(report.to - 1);
  const std::int64_t first = std::max(calendar_.day_of(report.from), last - most_days + 1);
  if (first > calendar_.day_of(report.from)) {
    section.notes = {
        say("The chart has only the last {} days.", "图中只显示最后 {} 天。", most_days)};
  }
  Chart chart{.unit = priced ? currency_ : say("card-hours", "卡时")};
  std::map<std::string, std::vector<double>> by_name;
  for (std::int64_t day = first; day <= last; ++day) {
    chart.labels.push_back(date_text(day));
    const auto sums = days_.find(day);
    if (sums == days_.end()) continue;
    for (const UsageRow& row : sums->second.rows(currency_)) {
      if (row.simulated != simulated) continue;
      std::vector<double>& values = by_name[*value_of(row, question_.by.front())];
      values.resize(last - first + 1);
      values[day - first] =
          priced ? static_cast<double>(row.cost.count) / 1e6 : row.card_seconds / hour_s;
    }
  }
  chart.series = ranked(by_name, say);
  if (!chart.series.empty()) section.chart = std::move(chart);
  return section;
}

Grid UsageReport::totals_table(const std::vector<UsageRow>& rows, const Speaker& say) const {
  Grid table;
  table.rows.resize(rows.size());
  const auto add = [&](Column column, const std::function<Cell(const UsageRow&)>& cell) {
    table.columns.push_back(std::move(column));
    for (std::size_t i = 0; i < rows.size(); ++i) table.rows[i].push_back(cell(rows[i]));
  };
  const auto add_if_any = [&](Column column, auto member) {
    const auto cell = [member](const UsageRow& row) { return cell_of(row.*member); };
    if (std::ranges::any_of(rows, &Cell::has_value, cell)) add(std::move(column), cell);
  };
  for (const UsageKey key : question_.by)
    add(column_of(key, say), [key](const UsageRow& row) { return value_of(row, key); });
  if (std::ranges::any_of(rows, &UsageRow::simulated)) {
    add(say.words("simulated", "Cards", "显卡"), [&](const UsageRow& row) {
      return row.simulated ? say("simulated", "模拟") : say("real", "真实");
    });
  }
  add(say.number("card_hours", "Card-hours", "卡时"),
      [](const UsageRow& row) { return card_hours(row.card_seconds); });
  add({"cost", say("Cost ({})", "费用 ({})", currency_), true},
      [](const UsageRow& row) { return to_text(row.cost); });
  add_if_any(say.number("egress", "Of it for data", "其中数据传输"), &UsageRow::egress);
  add_if_any(say.number("token_cost", "Of it for tokens", "其中 token"), &UsageRow::token_cost);
  add_if_any(say.number("requests", "Requests", "请求数"), &UsageRow::requests);
  add_if_any(say.number("input_tokens", "Tokens in", "输入 token"), &UsageRow::input_tokens);
  add_if_any(say.number("output_tokens", "Tokens out", "输出 token"), &UsageRow::output_tokens);
  add_if_any(say.number("estimated_tokens", "Tokens estimated", "估算的 token"),
             &UsageRow::estimated_tokens);
  return table;
}

Report UsageReport::finish(Language language, Time now) const {
  const Speaker say{language};
  Report report{
      .title = say("Usage and cost", "用量与费用"), .language = language, .currency = currency_};
  report.to = std::min(question_.to, std::max(unix_seconds(now), question_.from) + 1);
  report.from = question_.from > 0 ? question_.from : first_second_.value_or(report.to - 1);
  report.period = calendar_.period_text(report.from, report.to, say);
  if (question_.team) report.period += say(" · team {}", " · 团队 {}", *question_.team);
  if (question_.user) report.period += say(" · user {}", " · 用户 {}", *question_.user);
  if (question_.partial) {
    report.notes.push_back(say("This has only your own use, and that of your teams.",
                               "仅包含你本人和你所在团队的用量。"));
  }

  const std::vector<UsageRow> rows = totals_.rows(currency_);
  if (rows.empty()) {
    report.notes.push_back(say("No card was used in this period.", "此区间内没有用量。"));
    report.sections.push_back(days_section(report, false, false));
  }
  for (const auto& [simulated, total] : totals_of(rows)) {
    add_figures(total, report);
    report.sections.push_back(days_section(report, simulated, total.cost > Money{}));
    if (report.sections.size() > 1) report.sections.back().id += "-simulated";
  }
  report.sections.push_back(
      {.id = "totals", .title = say("Totals", "合计"), .table = totals_table(rows, say)});
  return report;
}

}  // namespace gpuyard::stock
