// The sections that say what pooling would change, and how all was counted.
#include <algorithm>
#include <cmath>

#include "stock/inventory_sections.h"

namespace gpuyard::stock {
namespace {

// It is an estimate, so to a whole unit of the currency. No sum of such can overflow.
std::optional<Money> at_lowest(const std::vector<Money>& prices, int owned, double times) {
  constexpr double most_units = 1e10;
  if (prices.empty() || std::ssize(prices) < owned) return std::nullopt;
  const double units = static_cast<double>(std::ranges::min(prices).count) / 1e6 * times;
  if (units > most_units) return std::nullopt;
  return Money{std::llround(units) * 1'000'000};
}

Cell money_cell(std::optional<Money> sum) {
  return sum ? decimal_text(sum->count, 6) : Cell();
}

}  // namespace

Worth worth_of_spare(const ModelTally& model) {
  const int spare = model.spare(high_percentile);
  return {at_lowest(model.prices, model.owned, spare * in_hours(model.watched_ms)),
          at_lowest(model.purchases, model.owned, spare)};
}

Section pooling_section(const Tally& tally, const std::string& currency, const Speaker& say) {
  Grid table{
      {say.words("model", "Model", "型号"),
       say.number("cards", "Working cards", "可用卡数"),
       say.number("needed_peak", "Needed at the peak", "峰值所需"),
       say.number("needed_p95", "Needed 95% of the time", "95% 时间所需"),
       say.number("spare_peak", "Always spare", "始终富余"),
       say.number("spare_p95", "Spare 95% of the time", "95% 时间富余"),
       say.number("beside_full_machine", "Idle card-hours beside a full machine",
                  "有机器满载时 空闲卡时"),
       say.number("beside_full_cluster", "Idle card-hours beside a full cluster",
                  "有集群满载时 空闲卡时"),
       {"spare_value", say("Spare cards' hours ({})", "富余卡时价值 ({})", currency), true},
       {"spare_purchase", say("Spare cards' purchase ({})", "富余卡购置价 ({})", currency), true}}};
  bool unpriced = false;
  for (const auto& [name, model] : tally.models) {
    if (model.slots == 0) continue;
    const Worth worth = worth_of_spare(model);
    unpriced = unpriced || !worth.hours;
    table.rows.push_back(
        {name, std::to_string(model.working()), std::to_string(model.needed(100)),
         std::to_string(model.needed(high_percentile)), std::to_string(model.spare(100)),
         std::to_string(model.spare(high_percentile)), hours_cell(model.beside_full_machines_ms),
         hours_cell(model.beside_full_clusters_ms), money_cell(worth.hours),
         money_cell(worth.purchase)});
  }
  Section section{.id = "pooling",
                  .title = say("What pooling would have saved", "池化可以节省多少"),
                  .table = std::move(table)};
  section.notes = {
      say("One pool needs as many cards as were held at the same time. Spare cards are those that "
          "were seen to be idle even then. Idle card-hours beside a full machine or cluster are "
          "what its people could have borrowed, up to as many cards again as it has.",
          "合为一个资源池后，所需卡数就是同时被占用的卡数。富余的卡是即便此时也确实空闲的卡。"
          "机器或集群满载时别处的空闲卡时，是它的使用者本可借到的量，最多按其自身卡数计。"),
      say("The money is for the cards that were spare 95% of the time, at the model's lowest "
          "price: their hours in the time watched, or else what they cost to buy. Do not add the "
          "two.",
          "金额按 95% 时间富余的卡和该型号的最低价格计算：一项是它们在观测期间的卡时价值，"
          "一项是购置价。两者不可相加。")};
  if (unpriced) {
    section.notes.push_back(
        say("No money is shown for a model unless all its cards have a price. Give their clusters "
            "prices or costs.",
            "某型号的卡全部有价格时才显示金额。请为其所在集群设置 prices 或 costs。"));
  }
  return section;
}

Section quotas_section(const Quotas& quotas, const Speaker& say) {
  Grid table{{say.words("team", "Team", "团队"), say.words("model", "Model", "型号"),
              say.number("mean", "Held on average", "平均占用"),
              say.number("p95", "Enough 95% of the time", "95% 时间所需"),
              say.number("peak", "At its peak", "峰值"),
              say.number("quota", "Suggested quota", "建议配额")}};
  for (const auto& [team, models] : quotas.teams) {
    for (const auto& [model, share] : models) {
      table.rows.push_back({team, model, text("{:.1f}", share.mean), std::to_string(share.high),
                            std::to_string(share.peak), std::to_string(share.quota)});
    }
  }
  Section section{.id = "quotas", .title = say("Suggested quotas", "建议配额")};
  if (table.rows.empty()) {
    section.notes = {say("There is none to suggest.", "暂无可建议的配额。")};
  } else {
    section.notes = {
        say("A quota covers what the team held 95% of the time, and at least its mean. Where that "
            "is more than there is, beside the quotas of other teams, all are cut in proportion. "
            "Teams borrow for their peaks. Applied, it replaces the team's present quota. "
            "Observed cards meet it only once their agents run without --observe.",
            "配额覆盖团队 95% 时间内的占用，且不低于其平均值。若总和超过扣除其他团队配额后的卡数，"
            "则按比例缩减。高峰时可以借用。应用后将替换该团队现有的配额。"
            "仅观测的机器须去掉 --observe 重启后，其显卡才能兑现配额。"),
        say("An account counts for the team of the User whose unix field names it. Any other "
            "counts for a team named after its cluster or, in the cluster default, after itself.",
            "账号若对应某个用户的 unix 字段，则计入该用户的团队；否则计入以集群命名的团队，"
            "在 default 集群中则以账号本身命名。")};
  }
  for (const auto& [team, reason] : quotas.left_out) {
    section.notes.push_back(
        say("Team {} keeps its quota, since its settings refuse the new one: {}",
            "团队 {} 保留现有配额，因为其设置不接受新配额：{}", team, reason));
  }
  section.table = std::move(table);
  return section;
}

Section method_section(const Speaker& say) {
  return {
      .id = "method",
      .title = say("How this was counted", "统计方法与局限"),
      .notes = {
          say("Every card is looked at about every five seconds. It is held while a job of the "
              "pool has it or a process is on it, but for desktops and processes under 64M. Those "
              "who share a card share its time equally. Busy time is held time weighed by the "
              "load that the driver reports.",
              "每张卡约每五秒查看一次。有池内作业或进程在卡上即为占用，桌面程序和小于 64M "
              "的进程除外。多人共用一张卡时平分其时间。繁忙时间是按驱动报告的负载加权的占用时间。"),
          say("While a machine is offline, or a card has failed or gives no readings, its time is "
              "unknown. It counts as neither held nor idle, and the card is not spare. So start "
              "the period after the last machine joined.",
              "机器离线、显卡故障或没有读数的时间记为未知，既不算占用也不算空闲，该卡也不算富余。"
              "因此统计区间宜从最后一台机器加入之后开始。"),
          say("Cards count as held at the same time if they were held within the same five "
              "minutes, and as whole cards however little of them was used. Both err towards "
              "needing more. But work that waited or was never started cannot be seen, a holiday "
              "is not a deadline, and cards of one model are taken to be interchangeable wherever "
              "they stand.",
              "同一个五分钟内被占用过的卡即算同时占用，且无论用了多少都按整卡计，"
              "这两点都会高估所需卡数。另一方面，排队或放弃的工作无法观测，假期与截稿期的用量不同，"
              "同型号的卡也被视为无论在哪里都可互换。")}};
}

}  // namespace gpuyard::stock
