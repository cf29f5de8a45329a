// Where alerts and notices are sent.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "base/result.h"
#include "base/units.h"

namespace gpuyard {

enum class Language : std::uint8_t { en, zh };
constexpr auto names_of(Language /*unused*/) {
  return names("en", "zh");
}

enum class Severity : std::uint8_t { warning, critical };
constexpr auto names_of(Severity /*unused*/) {
  return names("warning", "critical");
}

enum class Medium : std::uint8_t {
  mail,
  webhook,
  alertmanager,
  dingtalk,
  wecom,
  feishu,
  slack,
  syslog
};
constexpr auto names_of(Medium /*unused*/) {
  return names("mail", "webhook", "alertmanager", "dingtalk", "wecom", "feishu", "slack", "syslog");
}

// Alerts are about the pool, for admins. Notices are about a job, for its owner.
enum class Topic : std::uint8_t { alerts, notices };
constexpr auto names_of(Topic /*unused*/) {
  return names("alerts", "notices");
}

struct Receiver {
  std::string name;
  Medium type = Medium::webhook;
  std::string url;  // a chat robot's holds its token
  std::optional<std::string> username;
  std::optional<std::string> secret;  // a password, a bearer's token or a key to sign with
  std::optional<std::string> ca;      // PEM, in place of the system's authorities
  bool plaintext = false;             // mail may leave without TLS
  std::optional<std::string> from;
  std::vector<std::string> to;
  std::vector<Topic> hears = {Topic::alerts};
  std::vector<std::string> teams;         // whose notices; empty for everyone's
  Severity severity = Severity::warning;  // the least
  Language language = Language::en;
  Duration group_wait = 30s;
  std::optional<Duration> repeat;

  bool operator==(const Receiver&) const = default;
};

Status check(const Receiver& receiver);
Status check_mail_address(std::string_view address);

// With nothing that would let its reader send in the pool's name.
Receiver blanked(Receiver receiver);
// What `given` has as `blanked` shows it is taken from `stored`, which may be null.
Result<Receiver> unblanked(Receiver given, const Receiver* stored);

}  // namespace gpuyard
