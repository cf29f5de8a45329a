// Alerts, silences and notices as users and their programs see them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/notices.h"

namespace gpuyard::notify {

// Of the first three a card has one at a time: the earliest that applies.
enum class AlertKind : std::uint8_t {
  card_failed,
  card_hot,
  card_warning,
  node_lost,
  disk_full,
  receiver_failing,
};
constexpr auto names_of(AlertKind /*unused*/) {
  return names("card_failed", "card_hot", "card_warning", "node_lost", "disk_full",
               "receiver_failing");
}

// What is wrong, and with what. The server's own disk has no node.
struct Trouble {
  AlertKind kind = AlertKind::card_failed;
  Severity severity = Severity::critical;
  std::optional<std::string> cluster;
  std::optional<std::string> node;
  std::optional<int> card;
  std::optional<std::string> model;
  std::optional<std::string> uuid;
  std::optional<std::string> receiver;
  bool simulated = false;
  std::optional<Symptom> symptom;
  std::optional<std::string> detail;  // in English
};

struct Alert {
  std::int64_t id = 0;
  Trouble trouble;
  Time since;
  std::optional<Time> cleared_at;
};

struct AlertRecord {
  Alert alert;
  std::string summary;
  std::optional<std::int64_t> silenced_by;
};

// What is left out matches everything.
struct SilenceTerms {
  std::optional<AlertKind> kind;
  std::optional<std::string> cluster;
  std::optional<std::string> node;
  std::optional<std::string> note;
};

struct SilenceRequest {
  SilenceTerms terms;
  Duration length{};
};

struct Silence {
  std::int64_t id = 0;
  SilenceTerms terms;
  Time until;
  std::string created_by;
};

// The first of them that covers it.
std::optional<std::int64_t> silencer_of(const Trouble& trouble,
                                        const std::vector<Silence>& silences);

// How sending to a receiver has fared.
struct Standing {
  std::optional<Time> last_sent;
  std::optional<std::string> last_error;  // since then
  int failures = 0;                       // in a row
  std::int64_t dropped = 0;               // messages given up
};

struct ReceiverRecord {
  std::string name;
  Medium type = Medium::webhook;
  std::vector<Topic> hears;
  std::int64_t waiting = 0;
  Standing standing;
};

struct TestResult {
  bool sent = false;
  std::optional<std::string> error;
};

struct NoticeRecord {
  store::Notice notice;
  std::string summary;
  bool read = false;
};

struct ReadRequest {
  std::int64_t through = 0;
};

struct Unread {
  std::int64_t unread = 0;
};

}  // namespace gpuyard::notify

namespace gpuyard::codec {

const Type& describe(Tag<notify::Alert>);
const Type& describe(Tag<notify::AlertRecord>);
const Type& describe(Tag<notify::SilenceRequest>);
const Type& describe(Tag<notify::Silence>);
const Type& describe(Tag<notify::Standing>);
const Type& describe(Tag<notify::ReceiverRecord>);
const Type& describe(Tag<notify::TestResult>);
const Type& describe(Tag<notify::NoticeRecord>);
const Type& describe(Tag<notify::ReadRequest>);
const Type& describe(Tag<notify::Unread>);

}  // namespace gpuyard::codec
