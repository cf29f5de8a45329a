#include "notify/wording.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard::notify {
namespace {

using store::Notice;
using Alike = std::vector<const Alert*>;

constexpr std::size_t names_in_a_line = 40;
constexpr std::size_t longest_subject = 240;
constexpr std::size_t longest_reason = 300;

struct Phrase {
  std::string_view en;
  std::string_view zh;

  template <class... Args>
  std::string operator()(Language language, const Args&... arguments) const {
    return text(language == Language::zh ? zh : en, arguments...);
  }
};

// In the order of Symptom. A finding's own words are in English, so these go before them.
constexpr auto symptoms_in_chinese =
    names("厂商工具报告异常", "已掉卡", "Xid 错误", "显存错误", "已降频", "PCIe 链路降级",
          "显存读数异常", "温度过高", "功耗过高", "烤机未通过", "反复故障，正在观察");
static_assert(symptoms_in_chinese.size() == names_of(Symptom{}).size());

// In the order of AlertKind: of one, and of several, whose count is {0}.
constexpr std::array<std::array<Phrase, 2>, names_of(AlertKind{}).size()> tallies = {{
    {{{"1 card failed", "1 张卡故障"}, {"{} cards failed", "{} 张卡故障"}}},
    {{{"1 card hot", "1 张卡过热"}, {"{} cards hot", "{} 张卡过热"}}},
    {{{"1 card unwell", "1 张卡异常"}, {"{} cards unwell", "{} 张卡异常"}}},
    {{{"1 node lost", "1 个节点失联"}, {"{} nodes lost", "{} 个节点失联"}}},
    {{{"1 disk full", "1 块磁盘已满"}, {"{} disks full", "{} 块磁盘已满"}}},
    {{{"1 receiver failing", "1 个接收方发送失败"},
      {"{} receivers failing", "{} 个接收方发送失败"}}},
}};

std::string listed(std::vector<std::string> items, Language language) {
  const std::size_t all = items.size();
  if (all > names_in_a_line) items.resize(names_in_a_line);
  std::string list = joined(items, language == Language::zh ? "、" : ", ");
  if (all == items.size()) return list;
  return Phrase{"{} and {} more", "{} 及另外 {} 个"}(language, list, all - items.size());
}

std::string cards_summary(const Alike& alike, Language language) {
  // In the order of AlertKind, as above.
  constexpr std::array<std::array<Phrase, 2>, 3> states = {{
      {{{"has failed", "故障"}, {"have failed", "故障"}}},
      {{{"is hot", "过热"}, {"are hot", "过热"}}},
      {{{"is unwell", "异常"}, {"are unwell", "异常"}}},
  }};
  const Trouble& first = alike.front()->trouble;
  const bool several = alike.size() > 1;
  std::vector<std::string> indexes;
  for (const Alert* alert : alike) indexes.push_back(text("{}", alert->trouble.card.value_or(0)));
  std::string summary = Phrase{"{0} {1} ({2}) of node {3} {4}", "节点 {3} 的 {1} 号卡（{2}）{4}"}(
      language, several ? "Cards" : "Card", listed(indexes, language), first.model.value_or(""),
      first.node.value_or(""), states.at(static_cast<int>(first.kind))[several](language));
  if (!first.detail || !first.symptom) return summary;
  return summary + Phrase{": {0} {2}", "：{1}（{2}）"}(
                       language, several ? "each" : "it",
                       symptoms_in_chinese.at(static_cast<int>(*first.symptom)), *first.detail);
}

std::string bare_summary(const Alike& alike, Language language) {
  const Trouble& first = alike.front()->trouble;
  if (first.kind <= AlertKind::card_warning) return cards_summary(alike, language);
  if (first.kind == AlertKind::receiver_failing) {
    return Phrase{"Receiver {} keeps failing: {}", "接收方 {} 持续发送失败：{}"}(
        language, first.receiver.value_or(""), first.detail.value_or("-"));
  }
  if (!first.node) {
    return Phrase{"The server's disk is full, so the pool takes no new jobs",
                  "服务器磁盘已满，资源池不再接受新作业"}(language);
  }
  std::vector<std::string> nodes;
  for (const Alert* alert : alike) nodes.push_back(alert->trouble.node.value_or(""));
  const bool lost = first.kind == AlertKind::node_lost;
  constexpr std::array<Phrase, 4> phrases = {{
      {"Node {0} has a full disk, and starts no jobs", "节点 {0} 的磁盘已满，不再启动作业"},
      {"{2} nodes of cluster {1} have full disks: {0}", "集群 {1} 有 {2} 个节点的磁盘已满：{0}"},
      {"Node {0} of cluster {1} is lost", "集群 {1} 的节点 {0} 失联"},
      {"{2} nodes of cluster {1} are lost: {0}", "集群 {1} 有 {2} 个节点失联：{0}"},
  }};
  return phrases.at(2 * lost + (nodes.size() > 1))(language, listed(nodes, language),
                                                   first.cluster.value_or(""), nodes.size());
}

std::string summary_of(const Alike& alike, Language language) {
  const bool simulated = alike.front()->trouble.simulated;
  return printable(bare_summary(alike, language) +
                   (simulated ? Phrase{" (simulated)", "（模拟）"}(language) : ""));
}

std::string time_text(Time time, const TimeZone& zone) {
  return courier::utc_text(time + zone.at(time).offset, "%Y-%m-%d %H:%M ") + zone.name;
}

// What fires before what has cleared, and the worst first.
std::vector<Alike> grouped(const std::vector<Alert>& alerts) {
  const auto likeness = [](const Alert& alert) {
    const Trouble& one = alert.trouble;
    const auto of_cards = [&](const std::optional<std::string>& part) {
      return one.card ? part : std::nullopt;
    };
    return std::tuple(alert.cleared_at.has_value(), one.severity != Severity::critical, one.kind,
                      one.cluster, one.receiver, one.simulated, of_cards(one.node), one.model,
                      of_cards(one.detail));
  };
  std::map<decltype(likeness(Alert())), Alike> groups;
  for (const Alert& alert : alerts) groups[likeness(alert)].push_back(&alert);
  std::vector<Alike> all;
  all.reserve(groups.size());
  for (auto& [_, alike] : groups) all.push_back(std::move(alike));
  return all;
}

std::string tally_of(const std::vector<Alert>& alerts, Language language) {
  std::map<AlertKind, int> firing;
  int cleared = 0;
  for (const Alert& alert : alerts) ++(alert.cleared_at ? cleared : firing[alert.trouble.kind]);
  std::vector<std::string> parts;
  parts.reserve(firing.size() + 1);
  for (const auto& [kind, count] : firing)
    parts.push_back(tallies.at(static_cast<int>(kind))[count > 1](language, count));
  if (cleared > 0) parts.push_back(Phrase{"{} cleared", "{} 项已恢复"}(language, cleared));
  return joined(parts, language == Language::zh ? "，" : ", ");
}

Words words_of_alerts(const Letter& letter, Language language, const TimeZone& zone) {
  const std::vector<Alike> groups = grouped(letter.alerts);
  Words words;
  for (const Alike& alike : groups) {
    const Alert& first = *alike.front();
    const Severity severity = first.trouble.severity;
    const Phrase state = first.cleared_at                 ? Phrase{"Cleared: ", "【已恢复】"}
                         : severity == Severity::critical ? Phrase{"Critical: ", "【严重】"}
                                                          : Phrase{"Warning: ", "【警告】"};
    const Phrase when = first.cleared_at ? Phrase{" (from {} to {})", "（{} 至 {}）"}
                                         : Phrase{" (since {})", "（自 {} 起）"};
    words.subject = state(language) + summary_of(alike, language);
    words.lines.push_back({words.subject + when(language, time_text(first.since, zone),
                                                time_text(first.cleared_at.value_or(Time()), zone)),
                           first.cleared_at ? std::nullopt : std::optional(severity)});
  }
  if (groups.size() > 1) words.subject = tally_of(letter.alerts, language);
  if (letter.reminder)
    words.subject = Phrase{"Reminder: {}", "再次提醒：{}"}(language, words.subject);
  return words;
}

std::string end_of(const Notice& notice, Language language) {
  if (notice.array) {
    return Phrase{"has ended: {} of {} succeeded", "已结束：成功 {} 个，共 {} 个"}(
        language, notice.succeeded.value_or(0), *notice.array);
  }
  switch (notice.state.value_or(JobState::failed)) {
    case JobState::succeeded: return Phrase{"has succeeded", "已成功完成"}(language);
    case JobState::cancelled: return Phrase{"was cancelled", "已取消"}(language);
    case JobState::expired:
      return Phrase{"expired before it could start", "未能按时开始，已过期"}(language);
    default: return Phrase{"has failed", "已失败"}(language);
  }
}

std::string start_of(const Notice& notice, Language language) {
  if (notice.array)
    return Phrase{"has begun its {} elements", "已开始运行，共 {} 个"}(language, *notice.array);
  const Phrase phrase = notice.attempt > 1 ? Phrase{"has started again on {}, as attempt {}",
                                                    "已在 {} 上重新开始运行（第 {} 次尝试）"}
                                           : Phrase{"has started on {}", "已在 {} 上开始运行"};
  return phrase(language, notice.node.value_or("-"), notice.attempt.value_or(1));
}

std::string eviction_of(const Notice& notice, Language language) {
  const Phrase phrase =
      notice.outcome == Outcome::moved  ? Phrase{"is being moved from {}", "正从 {} 迁出"}
      : notice.outcome == Outcome::lost ? Phrase{"was lost on {}", "在 {} 上意外中断"}
                                        : Phrase{"was evicted from {}", "在 {} 上被抢占"};
  return phrase(language, notice.node.value_or("-")) +
         Phrase{", and will run again", "，将重新运行"}(language);
}

std::string idleness_of(const Notice& notice, Language language) {
  const Phrase phrase = notice.unattended
                            ? Phrase{"has not been used for {}", "已有 {} 无人使用"}
                            : Phrase{"has left a card idle for {}", "占用的卡已空闲 {}"};
  const std::string spell = phrase(language, duration_text(notice.idle_for.value_or(0s)));
  if (!notice.release)
    return spell + Phrase{"; cancel it if you no longer need it", "；如不再需要，请取消"}(language);
  return spell + Phrase{", and is cancelled when that reaches {}", "，满 {} 后将被取消"}(
                     language, duration_text(*notice.release));
}

Words words_of_notices(const Letter& letter, Language language, const TimeZone& zone) {
  Words words;
  for (const Notice& notice : letter.notices) {
    words.subject = (letter.personal ? "" : printable(notice.user) + ": ") +
                    notify::summary_of(notice, language);
    words.lines.push_back({text("{}  {}", time_text(notice.at, zone), words.subject)});
  }
  if (letter.more > 0)
    words.lines.push_back({Phrase{"and {} more", "另有 {} 条"}(language, letter.more)});
  if (words.lines.size() > 1) {
    words.subject = Phrase{"{} notices of jobs", "{} 条作业通知"}(
        language, std::ssize(letter.notices) + letter.more);
  }
  return words;
}

}  // namespace

std::string summary_of(const Alert& alert, Language language) {
  return summary_of(Alike{&alert}, language);
}

std::string summary_of(const Notice& notice, Language language) {
  constexpr std::array news = {start_of, end_of, eviction_of, idleness_of};  // by NoticeKind
  const Phrase subject = notice.array && !notice.job.index
                             ? Phrase{"Array {} ({}) ", "作业数组 {}（{}）"}
                             : Phrase{"Job {} ({}) ", "作业 {}（{}）"};
  std::string summary = subject(language, notice.name, notice.job) +
                        news.at(static_cast<int>(notice.kind))(notice, language);
  if (notice.reason)
    summary += Phrase{": {}", "：{}"}(language, courier::clipped(*notice.reason, longest_reason));
  if (notice.job.index) {
    summary += Phrase{" (of an array, this is told at most once an hour)",
                      "（同一作业数组的此类通知每小时最多一条）"}(language);
  }
  return printable(summary);
}

std::string test_summary(const std::string& receiver, Language language) {
  return printable(
      Phrase{"This is a test of receiver {}", "这是发给接收方 {} 的测试消息"}(language, receiver));
}

Words words_of(const Letter& letter, Language language, const TimeZone& zone) {
  Words words = letter.topic() == Topic::notices ? words_of_notices(letter, language, zone)
                                                 : words_of_alerts(letter, language, zone);
  if (words.lines.empty()) {
    words.subject = test_summary(letter.receiver, language);
    words.lines = {{words.subject}};
  }
  // A robot can be set to take only messages that hold a keyword.
  words.subject = courier::clipped("[gpuyard] " + words.subject, longest_subject);
  return words;
}

}  // namespace gpuyard::notify
