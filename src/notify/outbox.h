// The messages that wait for each receiver, and when each is tried. It reads no clock.
#pragma once

#include <map>
#include <set>

#include "courier/parcel.h"
#include "notify/alert_book.h"

namespace gpuyard::notify {

// One message. It is put into words when it is sent.
struct Letter {
  std::int64_t id = 0;
  std::string receiver;
  Time written;
  std::vector<Alert> alerts;
  bool reminder = false;  // of alerts that were told before; it is not stored
  std::vector<store::Notice> notices;
  std::int64_t more = 0;  // notices that are only counted
  bool personal = false;  // to the owner of its notices
  std::optional<Language> language;
  Time due;
  int tries = 0;

  Topic topic() const { return notices.empty() ? Topic::alerts : Topic::notices; }
};

struct Delivery {
  courier::Fate fate = courier::Fate::sent;
  std::string error;
};

class Outbox {
 public:
  struct Tray {
    Standing standing;
    std::map<std::int64_t, Letter> letters;
    // The rest begins again with the server.
    std::optional<Receiver> receiver;
    std::size_t items = 0;  // alerts and notices in the letters
    std::optional<std::int64_t> under_way;
    Time paused_until;
    std::optional<Time> news_since;
    std::optional<Time> reminded;
  };

  explicit Outbox(AlertBook& book) : book_(book) {}

  void restore(const std::string& receiver, const Standing& standing);
  void restore(Letter letter);

  // A receiver that is gone loses its letters, and one that has changed is tried again at once.
  void configure(const ByName<Receiver>& receivers, Time now);
  // Writes to each receiver what differs from what it has been told.
  void post_alerts(const std::vector<Silence>& silences, Time now);
  void post_notice(const store::Notice& notice, const User& owner,
                   const store::Preferences& preferences, Time now);
  // Gives up what is too old or too much.
  void shed(Time now);
  void add_failing(Findings& findings) const;

  bool has_due(const std::string& receiver, Time now) const;
  // One at a time for a receiver: `settle` must come before the next.
  std::optional<Letter> take(const std::string& receiver, Time now);
  void settle(const Letter& letter, const Delivery& delivery, Time now);
  void settle_test(const std::string& receiver, const Delivery& delivery, Time now);

  const ByName<Tray>& trays() const { return trays_; }
  const Letter* find(const std::string& receiver, std::int64_t id) const;

  std::int64_t last_id = 0;
  // Or gone; for whoever stores them to empty.
  std::map<std::int64_t, std::string> changed_letters;  // with their receivers
  std::set<std::string> changed_trays;

 private:
  void post_alerts(Tray& tray, const std::vector<Silence>& silences, Time now);
  void write(Tray& tray, const std::vector<Alert>& alerts, bool reminder, Time now);
  Letter& begin_letter(Tray& tray, Time now);
  void remove(Tray& tray, std::int64_t id);
  void give_up(Tray& tray, std::int64_t id);
  static void try_at_once(Tray& tray, Time now);

  AlertBook& book_;
  ByName<Tray> trays_;
};

}  // namespace gpuyard::notify
