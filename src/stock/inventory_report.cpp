#include "stock/inventory_report.h"

#include <algorithm>

#include "stock/inventory_sections.h"

namespace gpuyard::stock {
namespace {

constexpr double hours_of_a_full_week = 167;  // with one for restarts

std::string percent_text(std::int64_t part, std::int64_t whole) {
  const Cell percent = percent_cell(part, whole);
  return percent ? *percent + "%" : "–";
}

std::string span_text(std::int64_t span_ms, const Speaker& say) {
  const double hours = in_hours(span_ms);
  if (hours >= 48) return say("{:.1f} days", "{:.1f} 天", hours / 24);
  if (hours >= 1) return say("{:.1f} hours", "{:.1f} 小时", hours);
  return say("{:.1f} minutes", "{:.1f} 分钟", hours * 60);
}

std::vector<Figure> figures_of(const Tally& tally, const std::string& currency,
                               const Speaker& say) {
  int cards = 0;
  int spare = 0;
  std::optional<double> worth;
  bool all_priced = true;
  for (const auto& [_, model] : tally.models) {
    cards += model.owned;
    spare += model.spare(high_percentile);
    const auto hours = worth_of_spare(model).hours;
    if (hours) worth = worth.value_or(0) + static_cast<double>(hours->count) / 1e6;
    all_priced = all_priced && (hours || model.spare(high_percentile) == 0);
  }
  const auto machines = std::ranges::count_if(
      tally.machines, [](const auto& named) { return named.second.state.has_value(); });
  std::vector<Figure> figures = {{say("Machines", "机器"), grouped(std::to_string(machines))},
                                 {say("Cards", "显卡"), grouped(std::to_string(cards))}};
  if (tally.watched_ms == 0) return figures;
  const Sums& sums = tally.sums;
  figures.insert(
      figures.end(),
      {{say("Watched for", "观测时长"), span_text(tally.watched_ms, say)},
       {say("Card-hours held", "占用卡时"), rough_number(in_hours(sums.held_ms))},
       {say("Held, of the time seen", "占用率"), percent_text(sums.held_ms, sums.seen_ms)},
       {say("Load while held", "占用时的负载"), percent_text(sums.busy_ms, sums.read_ms)},
       {say("Cards spare 95% of the time", "95% 时间富余的卡"), grouped(std::to_string(spare))}});
  if (worth && (all_priced || *worth > 0)) {
    figures.push_back({all_priced ? say("Their hours were worth", "富余卡时的价值")
                                  : say("Their hours were worth at least", "富余卡时的价值至少为"),
                       text("{} {}", rough_number(*worth), currency)});
  }
  return figures;
}

std::vector<Section> sections_of(const Tally& tally, const Quotas& quotas,
                                 const std::string& currency, const Speaker& say) {
  std::vector<Section> sections;
  sections.push_back(models_section(tally, say));
  if (tally.watched_ms > 0) {
    sections.push_back(people_section(tally, say));
    sections.push_back(week_section(tally, say));
    sections.push_back(pooling_section(tally, currency, say));
    sections.push_back(quotas_section(quotas, say));
  }
  sections.push_back(machines_section(tally, say));
  sections.push_back(cards_section(tally, say));
  return sections;
}

void add_cautions(const Tally& tally, const Speaker& say, std::vector<std::string>& notes) {
  if (tally.machines.empty()) {
    notes.push_back(
        say("The pool has no machines. Add one with the line that "
            "`gpuyard token join --observe` prints.",
            "资源池中还没有机器。请用 `gpuyard token join --observe` 输出的命令添加。"));
  } else if (tally.watched_ms == 0) {
    notes.push_back(say("No card was seen in this period, so nothing is known of their use.",
                        "此区间内未观测到任何显卡，使用情况未知。"));
  } else if (in_hours(tally.watched_ms) < hours_of_a_full_week) {
    notes.push_back(
        say("Less than a week has been seen: only {}. Use differs from day to day, so "
            "do not rely on the savings or the quotas yet.",
            "观测不足一周，只有 {}。各天的用量不同，节省量和配额暂不可作为依据。",
            span_text(tally.watched_ms, say)));
  }
  std::int64_t seen_ms = 0;
  std::int64_t whole_ms = 0;
  for (const auto& [_, machine] : tally.machines) {
    for (const auto& [key, card] : machine.cards) {
      seen_ms += machine.sums_of(key).seen_ms;
      whole_ms += tally.watched_ms;
    }
  }
  if (seen_ms >= whole_ms / 100 * high_percentile) return;
  notes.push_back(
      say("{} of the cards' time is unknown, as when a machine was offline or had not "
          "yet joined. More cards may have been needed, or spare, than is shown.",
          "显卡有 {} 的时间情况未知，例如机器离线或尚未加入。"
          "实际所需或富余的卡可能多于所示。",
          percent_text(whole_ms - seen_ms, whole_ms)));
}

}  // namespace

bool InventoryReport::adopt(const Config& config) {
  config_ = &config;
  return real_.adopt(config) && simulated_.adopt(config);
}

void InventoryReport::enrol(const census::Sighting& node) {
  real_.enrol(node);
  simulated_.enrol(node);
}

void InventoryReport::add(const Hour& hour) {
  real_.add(hour);
  simulated_.add(hour);
}

Report InventoryReport::finish(std::int64_t from, std::int64_t to, Language language,
                               Time now) const {
  const Speaker say{language};
  Report report{.title = say("GPU inventory", "GPU 资源盘点"),
                .language = language,
                .from = from / hour_s * hour_s,
                .to = std::min((to + hour_s - 1) / hour_s * hour_s, unix_seconds(now) + 1),
                .currency = config_->pool.currency,
                .quotas_yaml = ""};
  report.period = Calendar{config_->pool.timezone}.period_text(report.from, report.to, say);
  // The cautions and the documents are of the real cards, if there are any.
  const Tally& foremost = real_.models.empty() && !simulated_.models.empty() ? simulated_ : real_;
  add_cautions(foremost, say, report.notes);
  if (!simulated_.models.empty()) {
    report.notes.push_back(say("Simulated cards are counted apart, and never added to real ones.",
                               "模拟显卡单独统计，从不与真实显卡相加。"));
  }
  if (unread_hours_ > 0) {
    report.notes.push_back(say("Hours whose record cannot be read, and so count as unknown: {}.",
                               "有 {} 个小时的记录无法读取，记为未知。", unread_hours_));
  }

  for (const Tally* tally : {&real_, &simulated_}) {
    if (tally->machines.empty() || (tally != &foremost && tally->models.empty())) continue;
    const Quotas quotas = suggest_quotas(*tally, *config_, now);
    if (tally == &foremost) report.quotas_yaml = quotas.yaml;
    for (Figure& figure : figures_of(*tally, report.currency, say)) {
      if (tally->simulated) figure.label = say.of_simulated(figure.label);
      report.figures.push_back(std::move(figure));
    }
    for (Section& section : sections_of(*tally, quotas, report.currency, say)) {
      if (tally->simulated) section.title = say.of_simulated(section.title);
      if (tally != &foremost) section.id += "-simulated";
      report.sections.push_back(std::move(section));
    }
  }
  if (foremost.watched_ms > 0) report.sections.push_back(method_section(say));
  return report;
}

}  // namespace gpuyard::stock
