// Users' inboxes. A notice is written by the commit that makes it true, so it costs no fsync of its
// own, and a crash neither loses nor repeats it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/type.h"
#include "control/changes.h"
#include "store/database.h"

namespace gpuyard::store {

inline constexpr std::int64_t inbox_size = 200;

enum class NoticeKind : std::uint8_t { started, ended, evicted, idle };
constexpr auto names_of(NoticeKind /*unused*/) {
  return names("started", "ended", "evicted", "idle");
}

// Facts only: they are put into words for each reader.
struct Notice {
  std::int64_t id = 0;
  Time at;
  NoticeKind kind = NoticeKind::started;
  JobId job;  // of an array: the whole, unless an element was evicted or is idle
  std::string name;
  std::string user;
  std::int64_t user_number = 0;
  std::string team;
  std::optional<int> array;      // its size
  std::optional<int> succeeded;  // how many of an array that has ended
  std::optional<int> attempt;
  std::optional<std::string> node;  // the first of the attempt's
  std::optional<JobState> state;    // in which it ended
  std::optional<Outcome> outcome;   // of the attempt that was cut short
  std::optional<std::string> reason;
  std::optional<Duration> idle_for;
  std::optional<Duration> release;  // the idleness at which it is cancelled
  bool unattended = false;
};

struct Preferences {
  std::optional<Language> language;
  std::vector<NoticeKind> notices = {NoticeKind::started, NoticeKind::ended, NoticeKind::evicted,
                                     NoticeKind::idle};  // that are sent on beyond the inbox
  std::optional<std::string> email;                      // the User's; it is not stored here
};

// After the jobs have been saved. It also removes the inboxes of deleted users.
Status save_notices(Database& database, const control::Changes& changes, Time now);
// For a job whose attempt has begun. An attempt's owner is told once.
Status note_idleness(Database& database, const Job& job, const IdleNotice& idle, Time now);

// Everybody's, oldest first.
Result<std::vector<Notice>> notices_after(Database& database, std::int64_t id, std::int64_t limit);
// Newest first.
Result<std::vector<Notice>> inbox_before(Database& database, std::int64_t user_number,
                                         std::int64_t id, std::int64_t limit);
// Drops the oldest of those up to `through` that are more than an inbox holds.
Status trim_inbox(Database& database, std::int64_t user_number, std::int64_t through);

Result<std::int64_t> read_through(Database& database, std::int64_t user_number);
// It never goes back, nor beyond the user's last notice. Returns how many are still unread.
Result<std::int64_t> mark_read(Database& database, std::int64_t user_number, std::int64_t through);

Result<Preferences> preferences_of(Database& database, std::int64_t user_number);
Status save_preferences(Database& database, std::int64_t user_number, Preferences preferences);

}  // namespace gpuyard::store

namespace gpuyard::codec {

const Type& describe(Tag<store::Notice>);
const Type& describe(Tag<store::Preferences>);

}  // namespace gpuyard::codec
