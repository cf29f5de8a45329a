#include "monitor/history_file.h"

#include <algorithm>

#include "store/expendable.h"

namespace gpuyard::monitor {
namespace {

constexpr std::int64_t page_size = 4096;
constexpr Bytes room_for_a_transaction = mib(1);
constexpr int most_drops = 200;  // of 256 rows each

// In this order the rows that are being written lie together, and so do those that go next.
constexpr const char* schema = R"(
PRAGMA page_size = 4096;
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE points (
  tier INTEGER, start INTEGER, kind INTEGER, subject TEXT, label TEXT, packed BLOB NOT NULL,
  PRIMARY KEY (tier, start, kind, subject, label)) WITHOUT ROWID;
CREATE TABLE floors (tier INTEGER PRIMARY KEY, second INTEGER NOT NULL);
PRAGMA user_version = 1;
COMMIT;
)";

// A row that cannot be read is a gap, and no reason to give up the others.
Points row_of(const Tier& tier, std::int64_t start, Of kind, std::string_view bytes) {
  Points row{start, tier.step, measures_of(kind).size()};
  if (auto values = unpacked(bytes, kind)) row.values = *std::move(values);
  row.values.resize(std::min<std::size_t>(row.steps(), tier.span / tier.step) * row.width);
  return row;
}

}  // namespace

Result<std::unique_ptr<HistoryFile>> HistoryFile::open(const std::string& path) {
  auto file = std::make_unique<HistoryFile>();
  file->database_ = TRY(store::open_expendable(path));
  store::Database& database = *file->database_;
  const std::int64_t found = TRY(database.integer("PRAGMA user_version")).value_or(0);
  if (found > format) {
    return fail(Fault::conflict,
                "{} has format {}, from a later release, and is left as it is; upgrade gpuyard, "
                "or move the file away",
                path, found);
  }
  if (found < format) TRY(database.run_script(schema));
  TRY(database.run_script("PRAGMA journal_mode = TRUNCATE; PRAGMA secure_delete = OFF"));
  TRY(database.query("SELECT tier, second FROM floors", {}, [&](const store::Row& row) {
    if (const auto tier = static_cast<std::size_t>(row.integer(0)); tier < tiers.size())
      file->floors_[tier] = row.integer(1);
    return Status();
  }));
  return file;
}

Status HistoryFile::transact(const std::function<Status()>& work) {
  TRY(database_->begin());
  Status done = work();
  if (done) return database_->commit();
  database_->roll_back();
  return done;
}

Status HistoryFile::write(const Track& track, const Points& points) {
  const std::int64_t span = tiers[0].span;
  for (std::int64_t start = floor_to(points.from, span); start < points.until(); start += span) {
    Points news = points.between(start, start + span);
    for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
      const Points row = TRY(merge(tier, track, news));
      if (tier + 1 == tiers.size()) break;
      // Each coarser point that the news falls in is worked out anew, from all that it covers.
      const std::int64_t step = tiers[tier + 1].step;
      news = thinned(
          row.between(floor_to(news.from, step), floor_to(news.until() + step - 1, step)), step);
    }
  }
  return {};
}

// The points lie within one row, which is returned as it then is.
Result<Points> HistoryFile::merge(std::size_t tier, const Track& track, const Points& points) {
  const auto number = static_cast<std::int64_t>(tier);
  const auto kind = static_cast<std::int64_t>(track.kind);
  Points row{floor_to(points.from, tiers[tier].span), points.step, points.width};
  TRY(database_->query(
      "SELECT packed FROM points "
      "WHERE tier = $1 AND start = $2 AND kind = $3 AND subject = $4 AND label = $5",
      {number, row.from, kind, track.subject, track.label}, [&](const store::Row& found) {
        row = row_of(tiers[tier], row.from, track.kind, found.bytes(0));
        return Status();
      }));
  row.overlay(points);
  TRY(database_->run(
      "INSERT OR REPLACE INTO points VALUES ($1, $2, $3, $4, $5, CAST($6 AS BLOB))",
      {number, row.from, kind, track.subject, track.label, packed(row, track.kind)}));
  return row;
}

Result<bool> HistoryFile::make_room(Bytes limit, std::int64_t now) {
  for (int drops = 0;; ++drops) {
    const Bytes size{page_size * TRY(database_->integer("PRAGMA page_count")).value_or(0)};
    const bool too_large = size + room_for_a_transaction > limit;
    const auto slab = TRY(next_to_go(too_large, now));
    if (!slab || drops == most_drops) return !too_large;
    TRY(drop_some(*slab));
  }
}

// First what has expired, then what is beyond a tier's spared share, then anything. Each time the
// finest tier gives first.
Result<std::optional<HistoryFile::Slab>> HistoryFile::next_to_go(bool too_large, std::int64_t now) {
  std::vector<Slab> oldest;
  for (std::int64_t tier = 0; tier < std::ssize(tiers); ++tier) {
    const auto start =
        TRY(database_->integer("SELECT min(start) FROM points WHERE tier = $1", {tier}));
    if (start) oldest.push_back({tier, *start});
  }
  for (const auto age : {&Tier::kept, &Tier::spared}) {
    for (const Slab& slab : oldest) {
      const Tier& tier = tiers.at(slab.tier);
      if (slab.start <= now - tier.*age - tier.span) return slab;
    }
    if (!too_large) return std::nullopt;
  }
  return oldest.empty() ? std::nullopt : std::optional(oldest.front());
}

Status HistoryFile::drop_some(const Slab& slab) {
  std::int64_t& floor = floors_.at(slab.tier);
  floor = std::max(floor, slab.start + tiers.at(slab.tier).span);
  return transact([&]() -> Status {
    TRY(database_->run("INSERT OR REPLACE INTO floors VALUES ($1, $2)", {slab.tier, floor}));
    return database_->run(
        "DELETE FROM points WHERE (tier, start, kind, subject, label) IN (SELECT tier, start, "
        "kind, subject, label FROM points WHERE tier = $1 AND start = $2 LIMIT 256)",
        {slab.tier, slab.start});
  });
}

Status HistoryFile::read(std::size_t tier, Of kind, std::string_view subject, std::int64_t from,
                         std::int64_t to,
                         const std::function<void(std::string_view, const Points&)>& each) {
  const std::int64_t span = tiers.at(tier).span;
  for (std::int64_t start = floor_to(to, span); start + span > from; start -= span) {
    TRY(database_->query(
        "SELECT label, packed FROM points "
        "WHERE tier = $1 AND start = $2 AND kind = $3 AND subject = $4",
        {static_cast<std::int64_t>(tier), start, static_cast<std::int64_t>(kind), subject},
        [&](const store::Row& row) {
          each(row.bytes(0), row_of(tiers[tier], start, kind, row.bytes(1)));
          return Status();
        }));
  }
  return {};
}

}  // namespace gpuyard::monitor
