#include "store/migrations.h"

#include <array>

namespace gpuyard::store {
namespace {

// Times are Unix milliseconds, but whole seconds in the ledger. Money is in millionths. A `body` is
// JSON, and is read leniently.
constexpr std::array steps_so_far = {
    R"sql(
CREATE TABLE pool (
  epoch INTEGER NOT NULL,
  last_submission INTEGER NOT NULL, last_node INTEGER NOT NULL, last_user INTEGER NOT NULL);
INSERT INTO pool VALUES (0, 0, 0, 0);

CREATE TABLE settings (
  kind TEXT NOT NULL, name TEXT NOT NULL, user_number INTEGER, body TEXT NOT NULL,
  PRIMARY KEY (kind, name));

CREATE TABLE nodes (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE removed_nodes (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, key_fingerprint TEXT NOT NULL,
  removed_at INTEGER NOT NULL);

CREATE TABLE submissions (
  id INTEGER PRIMARY KEY, user_name TEXT NOT NULL, team TEXT NOT NULL, name TEXT NOT NULL,
  body TEXT NOT NULL);
CREATE INDEX submissions_by_name ON submissions (name, id);
CREATE TABLE inherited_environments (submission INTEGER PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE jobs (
  submission INTEGER NOT NULL, element INTEGER NOT NULL,
  state TEXT NOT NULL, finished INTEGER NOT NULL, body TEXT NOT NULL,
  PRIMARY KEY (submission, element)) WITHOUT ROWID;
CREATE INDEX unfinished_jobs ON jobs (submission, element) WHERE finished = 0;

CREATE TABLE ledger (
  id INTEGER PRIMARY KEY, attempt TEXT NOT NULL,
  user_name TEXT NOT NULL, team TEXT NOT NULL, cluster TEXT NOT NULL, node TEXT NOT NULL,
  uuid TEXT NOT NULL, card_index INTEGER NOT NULL, model TEXT NOT NULL,
  memory_mib INTEGER NOT NULL, total_mib INTEGER NOT NULL, simulated INTEGER NOT NULL,
  from_second INTEGER NOT NULL, to_second INTEGER NOT NULL,
  price INTEGER NOT NULL, amount INTEGER NOT NULL);
CREATE INDEX ledger_by_end ON ledger (to_second);
CREATE TRIGGER ledger_never_changes BEFORE UPDATE ON ledger
  BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER ledger_never_shrinks BEFORE DELETE ON ledger
  BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;

CREATE TABLE audit (
  id INTEGER PRIMARY KEY, at INTEGER NOT NULL, epoch INTEGER NOT NULL, actor TEXT NOT NULL,
  source TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL);

CREATE TABLE replies (
  id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, at INTEGER NOT NULL,
  request_digest TEXT NOT NULL, sealed BLOB NOT NULL);

CREATE TABLE tokens (
  id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, subject TEXT NOT NULL,
  note TEXT, created_by TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER,
  uses_left INTEGER, revoked_at INTEGER);
)sql",
    // An attempt keeps its times, its billed seconds and the size of its log for each member.
    R"sql(
UPDATE jobs SET body = json_set(body, '$.attempts', json((
  SELECT json_group_array(json_set(
    json_remove(value, '$.billed_seconds', '$.log_bytes'), '$.parts', json_array(json_object(
      'start', json_extract(value, '$.start'), 'end', json_extract(value, '$.end'),
      'exit_code', json_extract(value, '$.exit_code'),
      'billed_seconds', json_extract(value, '$.billed_seconds'),
      'log_bytes', json_extract(value, '$.log_bytes')))))
  FROM json_each(body, '$.attempts'))))
WHERE json_array_length(body, '$.attempts') > 0;
)sql",
    // What the pool has measured: a Subject by its key, and a Bandwidth by its two clusters.
    // A ledger row that names a dataset is for egress, and for no card.
    R"sql(
CREATE TABLE subjects (key TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE bandwidths (
  one TEXT NOT NULL, other TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (one, other));
ALTER TABLE ledger ADD COLUMN dataset TEXT;
ALTER TABLE ledger ADD COLUMN bytes INTEGER;
)sql",
    // Serving. A ledger row that names a service is for tokens, and its `price` is the input's.
    R"sql(
CREATE TABLE deployments (name TEXT PRIMARY KEY, body TEXT NOT NULL, tokens INTEGER NOT NULL);
CREATE TABLE keys (
  id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, team TEXT NOT NULL, body TEXT NOT NULL,
  revoked_at INTEGER, tokens_used INTEGER NOT NULL);
CREATE TABLE knowledge (key TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE prompts (
  id INTEGER PRIMARY KEY, at INTEGER NOT NULL, team TEXT NOT NULL, user_name TEXT NOT NULL,
  key_id TEXT, service TEXT NOT NULL, request TEXT NOT NULL, answer TEXT NOT NULL);
CREATE INDEX prompts_by_team ON prompts (team, id);
CREATE INDEX prompts_by_age ON prompts (at);
ALTER TABLE ledger ADD COLUMN service TEXT;
ALTER TABLE ledger ADD COLUMN key_id TEXT;
ALTER TABLE ledger ADD COLUMN requests INTEGER;
ALTER TABLE ledger ADD COLUMN input_tokens INTEGER;
ALTER TABLE ledger ADD COLUMN output_tokens INTEGER;
ALTER TABLE ledger ADD COLUMN estimated INTEGER;
ALTER TABLE ledger ADD COLUMN output_price INTEGER;
)sql",
    // Signing in to the console. A link is a session that has yet to be opened.
    // A join token may be only for observing. The indexes let jobs be searched without
    // reading their bodies.
    R"sql(
CREATE TABLE passwords (user_name TEXT PRIMARY KEY, hash TEXT NOT NULL);
CREATE TABLE sessions (
  digest TEXT PRIMARY KEY, kind TEXT NOT NULL, user_name TEXT NOT NULL,
  created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL, horizon INTEGER);
CREATE INDEX sessions_by_user ON sessions (user_name, created_at);
CREATE INDEX sessions_by_end ON sessions (expires_at);
ALTER TABLE tokens ADD COLUMN observe INTEGER NOT NULL DEFAULT 0;
CREATE INDEX submissions_in_brief ON submissions (id, user_name, team, name);
CREATE INDEX finished_jobs ON jobs (state, submission, element) WHERE finished = 1;
)sql",
    // Alerts and notices. A mark says how far a submission's owner has been told of one kind. The
    // notifier's records are its alerts, its outbox and its counters.
    R"sql(
CREATE TABLE notices (
  id INTEGER PRIMARY KEY AUTOINCREMENT, user_number INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX notices_by_user ON notices (user_number, id);
CREATE TABLE notice_marks (
  submission INTEGER NOT NULL, kind TEXT NOT NULL, mark INTEGER NOT NULL,
  PRIMARY KEY (submission, kind)) WITHOUT ROWID;
INSERT INTO notice_marks
  SELECT submission, 'started', max(json_array_length(body, '$.attempts')) FROM jobs
  WHERE finished = 0 AND state = 'running' GROUP BY submission;
CREATE TABLE inboxes (
  user_number INTEGER PRIMARY KEY, read_through INTEGER NOT NULL, preferences TEXT NOT NULL);
CREATE TABLE silences (
  id INTEGER PRIMARY KEY AUTOINCREMENT, until INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE notifier_records (
  kind TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, key));
)sql"};

Status take_steps(Database& database, std::span<const char* const> steps) {
  TRY(database.run("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)"));
  const std::int64_t taken =
      TRY(database.integer("SELECT max(number) FROM migrations")).value_or(0);
  if (taken > std::ssize(steps)) {
    return fail(Fault::conflict,
                "this pool's data has format {}, from a later release; this one reads up to {}",
                taken, steps.size());
  }
  for (std::int64_t number = taken + 1; number <= std::ssize(steps); ++number) {
    TRY(database.run_script(steps[number - 1]));
    TRY(database.run("INSERT INTO migrations VALUES ($1)", {number}));
  }
  return {};
}

}  // namespace

std::span<const char* const> migrations() {
  return steps_so_far;
}

Status migrate(Database& database, std::span<const char* const> steps) {
  TRY(database.begin());
  Status status = take_steps(database, steps);
  if (status) return database.commit();
  database.roll_back();
  return status;
}

}  // namespace gpuyard::store
