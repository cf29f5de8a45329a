#include "store/notices.h"

#include <algorithm>

#include "codec/json.h"
#include "store/jobs.h"

namespace gpuyard::store {
namespace {

Notice notice_of(NoticeKind kind, const Job& job, Time now) {
  const Submission& submission = *job.submission;
  const bool of_whole = kind == NoticeKind::started || kind == NoticeKind::ended;
  return {.at = now,
          .kind = kind,
          .job = of_whole ? JobId{job.id.submission} : job.id,
          .name = of_whole ? *submission.spec.name : name_of(job),
          .user = submission.user,
          .user_number = submission.user_number,
          .team = submission.team(),
          .array = submission.spec.array};
}

Status insert(Database& database, const Notice& notice) {
  return database.run("INSERT INTO notices (user_number, body) VALUES ($1, $2)",
                      {notice.user_number, codec::to_json(notice)});
}

// A job is saved many times in one state, so each piece of news has a mark, and is told only if
// that is higher than the last. A job's is its attempt's number. An array starts once, and has its
// other news told once for each hour.
std::int64_t mark_of(NoticeKind kind, const Attempt& attempt) {
  if (!attempt.id.job.index) return attempt.id.number;
  if (kind == NoticeKind::started) return 1;
  return attempt.end.value_or(attempt.granted_at).time_since_epoch() / 1h;
}

class Teller {
 public:
  Teller(Database& database, Time now) : database_(database), now_(now) {}

  Status tell(NoticeKind kind, const Job& job, const Attempt& attempt,
              const std::optional<IdleNotice>& idle = {}) {
    const std::int64_t mark = mark_of(kind, attempt);
    // All of an array's elements may be in one commit.
    auto& [submission, highest] = tried_.at(static_cast<std::size_t>(kind));
    if (submission == job.id.submission && highest >= mark) return {};
    submission = job.id.submission;
    highest = mark;
    const auto fresh = TRY(database_.integer(
        "INSERT INTO notice_marks VALUES ($1, $2, $3) ON CONFLICT (submission, kind) "
        "DO UPDATE SET mark = $3 WHERE mark < $3 RETURNING mark",
        {submission.number, to_text(kind), mark}));
    if (!fresh) return {};

    Notice notice = notice_of(kind, job, now_);
    notice.attempt = attempt.id.number;
    if (!attempt.placement().empty()) notice.node = attempt.placement().front().node;
    notice.outcome = attempt.outcome;
    notice.reason = attempt.detail;
    if (idle) {
      notice.idle_for = idle->after;
      notice.release = idle->release;
      notice.unattended = idle->unattended;
    }
    return insert(database_, notice);
  }

  Status tell_of_unfinished(const Job& job) {
    // It may have been placed again in the commit that ended its last attempt.
    const auto over = std::find_if(job.attempts.rbegin(), job.attempts.rend(),
                                   [](const Attempt& one) { return one.outcome.has_value(); });
    if (over != job.attempts.rend() && over->start &&
        (over->outcome == Outcome::evicted || over->outcome == Outcome::moved ||
         over->outcome == Outcome::lost)) {
      TRY(tell(NoticeKind::evicted, job, *over));
    }
    const Attempt* attempt = job.current();
    if (job.state != JobState::running || attempt == nullptr) return {};
    TRY(tell(NoticeKind::started, job, *attempt));
    return attempt->idle ? tell(NoticeKind::idle, job, *attempt, attempt->idle) : Status();
  }

 private:
  Database& database_;
  Time now_;
  std::array<std::pair<SubmissionId, std::int64_t>, names_of(NoticeKind{}).size()> tried_ = {};
};

// `job` is one of those that were the last to finish.
Status tell_of_end(Database& database, const Job& job, Time now) {
  const SubmissionId id = job.id.submission;
  TRY(database.run("DELETE FROM notice_marks WHERE submission = $1", {id.number}));
  // Whoever submitted a job that is rejected has just been told so.
  if (job.submission->service || job.state == JobState::rejected) return {};
  Notice notice = notice_of(NoticeKind::ended, job, now);
  if (notice.array) {
    notice.succeeded = TRY(count_states(database, {id}))[JobState::succeeded];
  } else {
    notice.state = job.state;
    notice.reason = job.reason;
  }
  return insert(database, notice);
}

Result<std::vector<Notice>> read_notices(Database& database, const char* sql,
                                         Parameters parameters) {
  std::vector<Notice> notices;
  TRY(database.query(sql, parameters, [&](const Row& row) -> Status {
    notices.push_back(TRY(codec::from_json<Notice>(row.bytes(1))));
    notices.back().id = row.integer(0);
    return {};
  }));
  return notices;
}

}  // namespace

Status save_notices(Database& database, const control::Changes& changes, Time now) {
  Teller teller(database, now);
  for (const auto& [_, job] : changes.jobs) {
    if (!finished(job.state) && !job.submission->service) TRY(teller.tell_of_unfinished(job));
  }
  for (const SubmissionId id : changes.completed) {
    const auto last = changes.jobs.lower_bound({id});
    if (last != changes.jobs.end() && last->first.submission == id)
      TRY(tell_of_end(database, last->second, now));
  }
  for (const auto& [setting, erased] : changes.settings) {
    const auto* user = std::get_if<User>(&setting);
    if (user == nullptr || !erased) continue;
    TRY(database.run("DELETE FROM notices WHERE user_number = $1", {user->number}));
    TRY(database.run("DELETE FROM inboxes WHERE user_number = $1", {user->number}));
  }
  return {};
}

Status note_idleness(Database& database, const Job& job, const IdleNotice& idle, Time now) {
  return Teller(database, now).tell(NoticeKind::idle, job, *job.current(), idle);
}

Result<std::vector<Notice>> notices_after(Database& database, std::int64_t id, std::int64_t limit) {
  return read_notices(database, "SELECT id, body FROM notices WHERE id > $1 ORDER BY id LIMIT $2",
                      {id, limit});
}

Result<std::vector<Notice>> inbox_before(Database& database, std::int64_t user_number,
                                         std::int64_t id, std::int64_t limit) {
  return read_notices(database,
                      "SELECT id, body FROM (SELECT id, body FROM notices WHERE user_number = $1 "
                      "ORDER BY id DESC LIMIT $4) WHERE id < $2 ORDER BY id DESC LIMIT $3",
                      {user_number, id, limit, inbox_size});
}

Status trim_inbox(Database& database, std::int64_t user_number, std::int64_t through) {
  return database.run(
      "DELETE FROM notices WHERE user_number = $1 AND id <= $2 AND id <= "
      "(SELECT id FROM notices WHERE user_number = $1 ORDER BY id DESC LIMIT 1 OFFSET $3)",
      {user_number, through, inbox_size});
}

Result<std::int64_t> read_through(Database& database, std::int64_t user_number) {
  const char* sql = "SELECT read_through FROM inboxes WHERE user_number = $1";
  return TRY(database.integer(sql, {user_number})).value_or(0);
}

Result<std::int64_t> mark_read(Database& database, std::int64_t user_number, std::int64_t through) {
  const auto last = TRY(database.integer(
      "SELECT max(id) FROM notices WHERE user_number = $1 AND id <= $2", {user_number, through}));
  const auto read = TRY(
      database.integer("INSERT INTO inboxes VALUES ($1, $2, '{}') ON CONFLICT (user_number) "
                       "DO UPDATE SET read_through = max(read_through, $2) RETURNING read_through",
                       {user_number, last.value_or(0)}));
  const auto unread = TRY(database.integer(
      "SELECT count(*) FROM notices WHERE user_number = $1 AND id > $2", {user_number, *read}));
  return std::min(*unread, inbox_size);
}

Result<Preferences> preferences_of(Database& database, std::int64_t user_number) {
  Preferences preferences;
  TRY(database.query("SELECT preferences FROM inboxes WHERE user_number = $1", {user_number},
                     [&](const Row& row) -> Status {
                       preferences = TRY(codec::from_json<Preferences>(row.bytes(0)));
                       return {};
                     }));
  return preferences;
}

Status save_preferences(Database& database, std::int64_t user_number, Preferences preferences) {
  preferences.email.reset();
  return database.run(
      "INSERT INTO inboxes VALUES ($1, 0, $2) ON CONFLICT (user_number) "
      "DO UPDATE SET preferences = $2",
      {user_number, codec::to_json(preferences)});
}

}  // namespace gpuyard::store
