#include "notify/outbox.h"

#include <algorithm>

#include "model/endpoint.h"

namespace gpuyard::notify {
namespace {

using courier::Fate;

constexpr std::size_t alerts_in_a_letter = 1000;
constexpr std::size_t notices_in_a_letter = 100;
constexpr std::size_t most_letters = 2000;  // for one receiver
constexpr std::size_t most_items = 20'000;
constexpr Duration given_up_after = 24h;
constexpr Duration first_pause = 5s;
constexpr Duration longest_pause = 5min;
constexpr int failing_after = 4;
constexpr Duration keep_alive_every = 1min;

Duration pause_after(int failures) {
  return std::min(first_pause * (1 << std::clamp(failures - 1, 0, 10)), longest_pause);
}

bool is_chat(Medium type) {
  return type == Medium::dingtalk || type == Medium::wecom || type == Medium::feishu ||
         type == Medium::slack;
}

// DingTalk and WeCom take 20 messages a minute, and shut out a robot that sends more.
Duration pause_between(Medium type) {
  return is_chat(type) ? 4s : 0s;
}

bool wants(const Receiver& receiver, const Trouble& trouble) {
  return hears(receiver, Topic::alerts) && trouble.severity >= receiver.severity &&
         trouble.receiver != receiver.name;
}

bool is_of_its_teams(const Receiver& receiver, const store::Notice& notice) {
  return receiver.teams.empty() || std::ranges::count(receiver.teams, notice.team) > 0;
}

bool wants(const Receiver& receiver, const store::Notice& notice, const User& owner) {
  return hears(receiver, Topic::notices) && (receiver.type != Medium::mail || owner.email) &&
         is_of_its_teams(receiver, notice);
}

bool holds_alerts(const std::pair<const std::int64_t, Letter>& entry) {
  return entry.second.topic() == Topic::alerts;
}

// Alerts go first, and in order, so that no clearing overtakes its alert. A notice that is put off
// holds up no other.
const Letter* next_in(const Outbox::Tray& tray, Time now) {
  if (!tray.receiver || tray.under_way || now < tray.paused_until) return nullptr;
  const auto alerts = std::ranges::find_if(tray.letters, holds_alerts);
  if (alerts != tray.letters.end() && alerts->second.due <= now) return &alerts->second;
  const Letter* next = nullptr;
  for (const auto& [_, letter] : tray.letters) {
    if (letter.topic() == Topic::notices && letter.due <= now &&
        (next == nullptr || letter.tries < next->tries))
      next = &letter;
  }
  return next;
}

}  // namespace

void Outbox::restore(const std::string& receiver, const Standing& standing) {
  trays_[receiver].standing = standing;
}

void Outbox::restore(Letter letter) {
  Tray& tray = trays_[letter.receiver];
  tray.items += letter.alerts.size() + letter.notices.size();
  const std::int64_t id = letter.id;
  tray.letters[id] = std::move(letter);
}

void Outbox::try_at_once(Tray& tray, Time now) {
  tray.standing.failures = 0;
  tray.paused_until = now;
  for (auto& [_, letter] : tray.letters) {
    if (letter.tries > 0) letter.due = now;
  }
}

void Outbox::configure(const ByName<Receiver>& receivers, Time now) {
  for (auto& [name, tray] : trays_) {
    if (receivers.contains(name)) continue;
    while (!tray.letters.empty()) remove(tray, tray.letters.begin()->first);
    changed_trays.insert(name);
  }
  std::erase_if(trays_, [&](const auto& tray) { return !receivers.contains(tray.first); });
  book_.forget_receivers_but(receivers);
  for (const auto& [name, receiver] : receivers) {
    Tray& tray = trays_[name];
    if (tray.receiver == receiver) continue;
    if (tray.receiver) {
      try_at_once(tray, now);
      changed_trays.insert(name);
    }
    tray.receiver = receiver;
    // They were written for what it used to be.
    std::vector<std::int64_t> unwanted;
    for (auto& [id, letter] : tray.letters) {
      const bool personal = receiver.type == Medium::mail && letter.topic() == Topic::notices;
      const auto others = [&](const store::Notice& notice) {
        return !is_of_its_teams(receiver, notice);
      };
      const bool all_others =
          !letter.notices.empty() && std::ranges::all_of(letter.notices, others);
      if (!hears(receiver, letter.topic()) || letter.personal != personal || all_others) {
        unwanted.push_back(id);
      } else if (const std::size_t erased = std::erase_if(letter.notices, others); erased > 0) {
        tray.items -= erased;
        changed_letters[id] = name;
      }
    }
    for (const std::int64_t id : unwanted) give_up(tray, id);
  }
}

Letter& Outbox::begin_letter(Tray& tray, Time now) {
  ++last_id;
  return tray.letters[last_id] = {
             .id = last_id, .receiver = tray.receiver->name, .written = now, .due = now};
}

void Outbox::write(Tray& tray, const std::vector<Alert>& alerts, bool reminder, Time now) {
  Letter* letter = nullptr;
  for (const Alert& alert : alerts) {
    if (letter == nullptr || letter->alerts.size() == alerts_in_a_letter) {
      letter = &begin_letter(tray, now);
      letter->reminder = reminder;
      if (!reminder) changed_letters[letter->id] = letter->receiver;
    }
    letter->alerts.push_back(alert);
  }
  tray.items += alerts.size();
}

void Outbox::post_alerts(const std::vector<Silence>& silences, Time now) {
  for (auto& [_, tray] : trays_) {
    if (tray.receiver) post_alerts(tray, silences, now);
  }
}

void Outbox::post_alerts(Tray& tray, const std::vector<Silence>& silences, Time now) {
  const Receiver& receiver = *tray.receiver;
  // An Alertmanager would take an alert that it no longer hears of for cleared, silenced or not.
  const bool forgets = receiver.type == Medium::alertmanager;
  const auto repeat = forgets ? keep_alive_every : receiver.repeat;
  if (!tray.reminded) tray.reminded = forgets ? Time() : now;
  const bool behind = std::ranges::any_of(tray.letters, holds_alerts);
  const bool remind = repeat && !behind && now - *tray.reminded >= *repeat;

  std::vector<Alert> news;
  std::vector<Alert> known;
  bool knows_of_any = false;
  for (const auto& [id, entry] : book_.entries()) {
    const Alert& alert = entry.alert;
    const bool told = std::ranges::count(entry.told, receiver.name) > 0;
    const auto audible = [&] {
      return wants(receiver, alert.trouble) && !silencer_of(alert.trouble, silences);
    };
    knows_of_any |= told;
    if (told && !hears(receiver, Topic::alerts)) {
      book_.set_told(id, receiver.name, false);
    } else if (alert.cleared_at ? told : !told && audible()) {
      news.push_back(alert);
    } else if (told && remind && (forgets || audible())) {
      known.push_back(alert);
    }
  }
  write(tray, known, /*reminder=*/true, now);
  if (remind || !knows_of_any) tray.reminded = now;

  tray.news_since = news.empty() ? std::nullopt : std::optional(tray.news_since.value_or(now));
  if (!tray.news_since || now - *tray.news_since < receiver.group_wait) return;
  tray.news_since.reset();
  write(tray, news, /*reminder=*/false, now);
  for (const Alert& alert : news) book_.set_told(alert.id, receiver.name, !alert.cleared_at);
}

void Outbox::post_notice(const store::Notice& notice, const User& owner,
                         const store::Preferences& preferences, Time now) {
  if (std::ranges::count(preferences.notices, notice.kind) == 0) return;
  for (auto& [name, tray] : trays_) {
    if (!tray.receiver || !wants(*tray.receiver, notice, owner)) continue;
    const Receiver& receiver = *tray.receiver;
    const bool personal = receiver.type == Medium::mail;
    // People are spared a second message. Programs want every notice.
    const bool counts_the_rest = personal || is_chat(receiver.type);
    const auto last = std::find_if(tray.letters.rbegin(), tray.letters.rend(), [&](auto& entry) {
      const auto& notices = entry.second.notices;
      return !notices.empty() && (!personal || notices.front().user_number == owner.number);
    });
    Letter* letter = last == tray.letters.rend() ? nullptr : &last->second;
    if (letter == nullptr || letter->tries > 0 || tray.under_way == letter->id ||
        (letter->notices.size() == notices_in_a_letter && !counts_the_rest)) {
      letter = &begin_letter(tray, now);
      letter->due = now + receiver.group_wait;
      letter->personal = personal;
      if (personal) letter->language = preferences.language;
    }
    if (letter->notices.size() < notices_in_a_letter) {
      letter->notices.push_back(notice);
      ++tray.items;
    } else {
      ++letter->more;
    }
    changed_letters[letter->id] = name;
  }
}

void Outbox::remove(Tray& tray, std::int64_t id) {
  const Letter& letter = tray.letters.at(id);
  tray.items -= letter.alerts.size() + letter.notices.size();
  if (!letter.reminder) changed_letters[id] = letter.receiver;
  tray.letters.erase(id);
}

void Outbox::give_up(Tray& tray, std::int64_t id) {
  const Letter& letter = tray.letters.at(id);
  if (!letter.reminder) {
    // What still fires is news again.
    for (const Alert& alert : letter.alerts) book_.set_told(alert.id, letter.receiver, false);
    ++tray.standing.dropped;
    changed_trays.insert(letter.receiver);
  }
  remove(tray, id);
}

void Outbox::shed(Time now) {
  for (auto& [_, tray] : trays_) {
    auto& letters = tray.letters;
    while (!letters.empty() && now - letters.begin()->second.written >= given_up_after)
      give_up(tray, letters.begin()->first);
    while (letters.size() > most_letters || tray.items > most_items) {
      const auto notices = std::ranges::find_if_not(letters, holds_alerts);
      give_up(tray, (notices != letters.end() ? notices : letters.begin())->first);
    }
  }
}

void Outbox::add_failing(Findings& findings) const {
  for (const auto& [name, tray] : trays_) {
    if (tray.standing.failures < failing_after) continue;
    findings.present.push_back({.kind = AlertKind::receiver_failing,
                                .severity = Severity::warning,
                                .receiver = name,
                                .detail = tray.standing.last_error});
  }
}

bool Outbox::has_due(const std::string& receiver, Time now) const {
  const auto tray = trays_.find(receiver);
  return tray != trays_.end() && next_in(tray->second, now) != nullptr;
}

std::optional<Letter> Outbox::take(const std::string& receiver, Time now) {
  const auto tray = trays_.find(receiver);
  const Letter* next = tray == trays_.end() ? nullptr : next_in(tray->second, now);
  if (next == nullptr) return std::nullopt;
  tray->second.under_way = next->id;
  return *next;
}

void Outbox::settle(const Letter& letter, const Delivery& delivery, Time now) {
  const auto found = trays_.find(letter.receiver);
  if (found == trays_.end() || found->second.under_way != letter.id) return;
  Tray& tray = found->second;
  Standing& standing = tray.standing;
  tray.under_way.reset();
  changed_trays.insert(letter.receiver);
  // One student's wrong address says nothing of the mail server.
  const bool of_one_user = letter.personal && delivery.fate != Fate::failed;
  if (delivery.fate == Fate::sent) {
    standing = {.last_sent = now, .dropped = standing.dropped};
    tray.paused_until = now + pause_between(tray.receiver->type);
  } else {
    standing.last_error = delivery.error;
    if (!of_one_user) ++standing.failures;
    if (delivery.fate == Fate::failed) tray.paused_until = now + pause_after(standing.failures);
  }

  const auto kept = tray.letters.find(letter.id);
  if (kept == tray.letters.end()) return;
  if (delivery.fate == Fate::sent) return remove(tray, letter.id);
  if (of_one_user && delivery.fate == Fate::refused) return give_up(tray, letter.id);
  kept->second.due = now + pause_after(++kept->second.tries);
  // Having been tried, it must take no more notices, even after a restart.
  if (kept->second.tries == 1 && !letter.reminder) changed_letters[letter.id] = letter.receiver;
}

void Outbox::settle_test(const std::string& receiver, const Delivery& delivery, Time now) {
  Tray& tray = trays_[receiver];  // no round may have seen it yet
  Standing& standing = tray.standing;
  changed_trays.insert(receiver);
  if (delivery.fate == Fate::sent) {
    standing = {.last_sent = now, .dropped = standing.dropped};
    try_at_once(tray, now);
  } else {
    standing.last_error = delivery.error;
  }
}

const Letter* Outbox::find(const std::string& receiver, std::int64_t id) const {
  const auto tray = trays_.find(receiver);
  if (tray == trays_.end()) return nullptr;
  const auto letter = tray->second.letters.find(id);
  return letter == tray->second.letters.end() ? nullptr : &letter->second;
}

}  // namespace gpuyard::notify
