// The sections that say what there is, and how it was used.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.h"
#include "stock/inventory_sections.h"

namespace gpuyard::stock {
namespace {

constexpr std::size_t most_bars = 15;
constexpr std::size_t users_of_a_machine = 3;

// Busy, idle and unknown add up to what was held.
class HeldChart {
 public:
  HeldChart(ChartKind kind, std::string unit, const Speaker& say)
      : chart_{kind,
               std::move(unit),
               {},
               {{say("Busy", "繁忙")},
                {say("Held but idle", "占而未用")},
                {say("Held, load unknown", "占用，负载未知")}}} {}

  // In units of `unit_ms`. Without any, it is unknown.
  void add(std::string label, const HeldTime& time, std::int64_t unit_ms) {
    chart_.labels.push_back(std::move(label));
    auto series = chart_.series.begin();
    for (const auto part :
         {time.busy_ms, time.read_ms - time.busy_ms, time.held_ms - time.read_ms}) {
      auto& value = (series++)->values.emplace_back();
      if (unit_ms == 0) continue;
      value = std::round(static_cast<double>(part) / static_cast<double>(unit_ms) * 1e4) / 1e4;
    }
    all_read_ = all_read_ && time.read_ms == time.held_ms;
  }

  Chart take() {
    if (all_read_) chart_.series.pop_back();
    return std::move(chart_);
  }

 private:
  Chart chart_;
  bool all_read_ = true;
};

Cell unless_empty(const std::string& words) {
  return words.empty() ? Cell() : words;
}

std::string name_of(const Person& person, const Speaker& say) {
  if (!person.user.empty()) return person.user;
  return person.account.empty() ? say("(unknown)", "（未知）") : person.account;
}

void add_use_columns(Grid& table, const Speaker& say) {
  table.columns.insert(table.columns.end(),
                       {say.number("seen_hours", "Card-hours seen", "观测卡时"),
                        say.number("held_hours", "Card-hours held", "占用卡时"),
                        say.number("held_percent", "Held %", "占用率 %"),
                        say.number("load_percent", "Load while held %", "占用时负载 %")});
}

void add_use_cells(std::vector<Cell>& row, const Sums& sums) {
  row.insert(row.end(),
             {hours_cell(sums.seen_ms), sums.seen_ms > 0 ? hours_cell(sums.held_ms) : Cell(),
              percent_cell(sums.held_ms, sums.seen_ms), percent_cell(sums.busy_ms, sums.read_ms)});
}

std::string state_text(std::optional<reports::NodeState> state, const Speaker& say) {
  if (!state) return say("removed", "已移除");
  if (state == reports::NodeState::observing) return say("observed", "仅观测");
  return state == reports::NodeState::offline ? say("offline", "离线") : say("pooled", "已入池");
}

Cell main_users(const Tally& tally, const MachineTally& machine, const Speaker& say) {
  std::map<std::string, std::int64_t> by_name;
  for (const auto& [place, held_ms] : machine.held_ms)
    by_name[name_of(tally.people[place].first, say)] += held_ms;
  std::vector<std::string> names;
  names.reserve(by_name.size());
  for (const auto& [name, _] : by_name) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(), [&](const auto& name) { return by_name[name]; });
  names.resize(std::min(names.size(), users_of_a_machine));
  return unless_empty(joined(names, ", "));
}

}  // namespace

std::string hours_cell(std::int64_t span_ms) {
  return text("{:.1f}", in_hours(span_ms));
}

Cell percent_cell(std::int64_t part, std::int64_t whole) {
  if (whole == 0) return std::nullopt;
  return text("{:.0f}", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

Section models_section(const Tally& tally, const Speaker& say) {
  Grid table{{say.words("model", "Model", "型号"), say.number("cards", "Cards", "卡数"),
              say.number("failed", "Failed", "故障")}};
  add_use_columns(table, say);
  for (const auto& [name, model] : tally.models) {
    table.rows.push_back({name, std::to_string(model.owned), std::to_string(model.failed)});
    add_use_cells(table.rows.back(), model.sums);
  }
  return {.id = "models", .title = say("What there is", "现有显卡"), .table = std::move(table)};
}

Section people_section(const Tally& tally, const Speaker& say) {
  std::vector<std::pair<Person, HeldTime>> ranked(tally.people.begin(), tally.people.end());
  std::ranges::sort(ranked, [](const auto& one, const auto& other) {
    return std::tie(other.second.held_ms, one.first) < std::tie(one.second.held_ms, other.first);
  });
  Grid table{{say.words("user", "User", "用户"), say.words("account", "Unix account", "Unix 账号"),
              say.words("team", "Team", "团队"),
              say.number("held_hours", "Card-hours held", "占用卡时"),
              say.number("busy_hours", "Card-hours busy", "繁忙卡时"),
              say.number("load_percent", "Load while held %", "占用时负载 %"),
              say.number("share_percent", "Of all held %", "占总占用 %")}};
  std::map<std::string, int> namesakes;
  for (const auto& [person, _] : ranked) ++namesakes[name_of(person, say)];
  HeldChart chart(ChartKind::bars, say("card-hours", "卡时"), say);
  for (const auto& [person, time] : ranked) {
    std::string label = name_of(person, say);
    const bool unknown = person.user.empty() && person.account.empty();
    table.rows.push_back({unless_empty(person.user), unknown ? label : unless_empty(person.account),
                          unless_empty(person.team), hours_cell(time.held_ms),
                          time.read_ms > 0 ? hours_cell(time.busy_ms) : Cell(),
                          percent_cell(time.busy_ms, time.read_ms),
                          percent_cell(time.held_ms, tally.sums.held_ms)});
    if (namesakes[label] > 1 && !person.team.empty()) label += " · " + person.team;
    if (table.rows.size() <= most_bars) chart.add(std::move(label), time, hour_s * 1000);
  }
  Section section{.id = "people", .title = say("Who used them", "谁在使用")};
  if (ranked.empty()) {
    section.notes = {say("Nobody held a card.", "没有人占用显卡。")};
  } else {
    section.chart = chart.take();
  }
  section.table = std::move(table);
  return section;
}

Section week_section(const Tally& tally, const Speaker& say) {
  constexpr std::array english = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  constexpr std::array chinese = {"周一", "周二", "周三", "周四", "周五", "周六", "周日"};
  HeldChart chart(ChartKind::columns, say("cards", "张卡"), say);
  for (std::size_t hour = 0; hour < tally.week.size(); ++hour) {
    chart.add(text("{} {:02}:00", say(english.at(hour / 24), chinese.at(hour / 24)), hour % 24),
              tally.week[hour].sums, tally.week[hour].watched_ms);
  }
  return {.id = "week",
          .title = say("Use by hour of the week", "一周各时段的使用"),
          .notes = {say("The mean number of cards held in each hour, on the pool's clock.",
                        "每小时平均占用的卡数，按资源池的时区。")},
          .chart = chart.take()};
}

Section machines_section(const Tally& tally, const Speaker& say) {
  Grid table{{say.words("node", "Machine", "机器"), say.words("cluster", "Cluster", "集群"),
              say.words("state", "State", "状态"), say.words("gpus", "Cards", "显卡")}};
  add_use_columns(table, say);
  table.columns.push_back(
      say.number("full_hours", "Hours full while others idled", "他处有空卡时 满载小时数"));
  table.columns.push_back(say.words("users", "Used most by", "主要使用者"));
  for (const auto& [name, machine] : tally.machines) {
    std::vector<std::string> cards;
    cards.reserve(machine.models.size());
    for (const auto& [model, count] : machine.models) cards.push_back(text("{}:{}", model, count));
    table.rows.push_back(
        {name, machine.cluster, state_text(machine.state, say), unless_empty(joined(cards, ", "))});
    std::vector<Cell>& row = table.rows.back();
    add_use_cells(row, machine.sums);
    row.push_back(machine.sums.seen_ms > 0 ? hours_cell(machine.full_ms) : Cell());
    row.push_back(main_users(tally, machine, say));
  }
  return {.id = "machines", .title = say("Machines", "机器"), .table = std::move(table)};
}

Section cards_section(const Tally& tally, const Speaker& say) {
  constexpr std::array healths = {"正常", "警告", "故障", "未知"};
  Grid table{{say.words("node", "Machine", "机器"), say.number("index", "Card", "序号"),
              say.words("model", "Model", "型号"), say.words("uuid", "UUID", "UUID"),
              say.number("total_mib", "Memory (MiB)", "显存 (MiB)"),
              say.words("health", "Health", "健康")}};
  add_use_columns(table, say);
  for (const auto& [name, machine] : tally.machines) {
    std::vector<std::pair<std::uint32_t, const CardTally*>> cards;
    cards.reserve(machine.cards.size());
    for (const auto& [key, card] : machine.cards) cards.emplace_back(key, &card);
    std::ranges::stable_sort(cards, {}, [](const auto& one) { return one.second->index; });
    for (const auto& [key, card] : cards) {
      table.rows.push_back(
          {name, std::to_string(card->index), card->model, card->uuid,
           card->total_mib ? std::to_string(*card->total_mib) : Cell(),
           say(to_text(card->health), healths.at(static_cast<int>(card->health)))});
      add_use_cells(table.rows.back(), machine.sums_of(key));
    }
  }
  return {.id = "cards", .title = say("Every card", "显卡明细"), .table = std::move(table)};
}

}  // namespace gpuyard::stock
