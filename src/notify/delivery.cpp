#include "notify/delivery.h"

#include "base/text.h"
#include "codec/json.h"
#include "notify/wording.h"
#include "os/fed_program.h"
#include "os/system.h"

namespace gpuyard::notify {
namespace {

using courier::Fate;
using courier::utc_text;

// How long an Alertmanager keeps an alert that it hears no more of: a server's absence for less
// than this clears nothing.
constexpr Duration lease = 6h;
constexpr Duration lease_of_a_test = 5min;
constexpr Duration time_to_start = 3s;

// In the order of AlertKind.
constexpr auto alert_names = names("GpuyardCardFailed", "GpuyardCardHot", "GpuyardCardWarning",
                                   "GpuyardNodeLost", "GpuyardDiskFull", "GpuyardReceiverFailing");

using Labels = std::map<std::string, std::string>;

Labels labels_of(const Trouble& trouble) {
  Labels labels = {{"alertname", std::string(alert_names.at(static_cast<int>(trouble.kind)))},
                   {"severity", text("{}", trouble.severity)}};
  for (const auto& [name, value] : {std::pair{"cluster", trouble.cluster},
                                    {"node", trouble.node},
                                    {"model", trouble.model},
                                    {"uuid", trouble.uuid},
                                    {"receiver", trouble.receiver}}) {
    if (value) labels[name] = *value;
  }
  if (trouble.card) labels["card"] = std::to_string(*trouble.card);
  if (trouble.simulated) labels["simulated"] = "true";
  return labels;
}

std::string alertmanager_json(const Letter& letter, Language language, const std::string& link) {
  const Time now = os::now();
  codec::JsonWriter out;
  const auto add = [&](const Labels& labels, const std::string& summary, Time from, Time to) {
    out.open('{').key("labels").literal(codec::to_json(labels));
    out.key("annotations").open('{').key("summary").string(summary).close('}');
    out.key("startsAt").string(utc_text(from)).key("endsAt").string(utc_text(to));
    out.key("generatorURL").string(link).close('}');
  };
  out.open('[');
  for (const Alert& alert : letter.alerts) {
    add(labels_of(alert.trouble), summary_of(alert, language), alert.since,
        alert.cleared_at.value_or(now + lease));
  }
  if (letter.alerts.empty()) {
    add({{"alertname", "GpuyardTest"}, {"severity", "warning"}},
        test_summary(letter.receiver, language), now, now + lease_of_a_test);
  }
  return out.close(']').take();
}

std::string webhook_json(const Letter& letter, Language language, const courier::Parcel& parcel) {
  std::vector<AlertRecord> alerts;
  std::vector<NoticeRecord> notices;
  alerts.reserve(letter.alerts.size());
  notices.reserve(letter.notices.size());
  for (const Alert& alert : letter.alerts) alerts.push_back({alert, summary_of(alert, language)});
  for (const auto& notice : letter.notices)
    notices.push_back({notice, summary_of(notice, language)});
  codec::JsonWriter out;
  out.open('{').key("version").integer(1).key("id").string(parcel.id);
  out.key("receiver").string(letter.receiver).key("url").string(parcel.link);
  out.key("subject").string(parcel.subject).key("reminder").boolean(letter.reminder);
  out.key("alerts").literal(codec::to_json(alerts)).key("notices").literal(codec::to_json(notices));
  return out.close('}').take();
}

// As they are now, and not as they were when it was written.
Result<std::vector<std::string>> addresses_for(const Letter& letter, const Receiver& receiver,
                                               const Config& config) {
  if (letter.personal) {
    const store::Notice& first = letter.notices.front();
    const auto owner = config.users.find(first.user);
    if (owner == config.users.end() || owner->second.number != first.user_number ||
        !owner->second.email)
      return invalid("user {} is gone, or no longer has an email", first.user);
    return std::vector{*owner->second.email};
  }
  if (!receiver.to.empty()) return receiver.to;
  std::set<std::string> admins;
  for (const auto& [_, user] : config.users) {
    if (user.role == Role::admin && user.email) admins.insert(*user.email);
  }
  if (admins.empty())
    return invalid("there is nobody to write to; give it `to`, or an admin an `email`");
  return std::vector(admins.begin(), admins.end());
}

Result<courier::Parcel> parcel_of(const Letter& letter, const Config& config,
                                  const std::string& link) {
  const auto receiver = std::get<Receiver>(TRY(config.get(Kind::receiver, letter.receiver)));
  const Language language = letter.language.value_or(receiver.language);
  auto [subject, lines] = words_of(letter, language, config.pool.timezone);
  courier::Parcel parcel{.receiver = receiver,
                         .id = text("{}.{}", letter.written.time_since_epoch().count(), letter.id),
                         .topic = letter.topic(),
                         .subject = std::move(subject),
                         .link = link};
  if (receiver.type == Medium::mail) parcel.to = TRY(addresses_for(letter, receiver, config));
  if (receiver.type == Medium::webhook) parcel.json = webhook_json(letter, language, parcel);
  if (receiver.type == Medium::alertmanager)
    parcel.json = alertmanager_json(letter, language, link);
  if (parcel.json.empty()) parcel.lines = std::move(lines);
  return parcel;
}

}  // namespace

Delivery deliver(const Letter& letter, const Config& config, const std::string& link,
                 const std::atomic<bool>& abandon) {
  const auto parcel = parcel_of(letter, config, link);
  if (!parcel) return {Fate::refused, parcel.error().message};
  const auto ran =
      os::run_program_on(codec::to_json(*parcel), {os::sibling_program(courier::program)},
                         {courier::time_limit + time_to_start, mib(1)}, abandon);
  if (!ran) return {Fate::failed, ran.error().message};
  if (ran->status <= static_cast<int>(Fate::refused))
    return {static_cast<Fate>(ran->status), ran->out};
  return {Fate::failed, text("{}, which needs libcurl, ended with status {}: {}", courier::program,
                             ran->status, quoted(trimmed(ran->err)))};
}

}  // namespace gpuyard::notify
