#include "notify/archive.h"

#include "base/text.h"
#include "codec/json.h"
#include "store/store.h"

namespace gpuyard::codec {

using notify::Letter;

const Type& describe(Tag<notify::AlertBook::Entry> /*unused*/) {
  using Entry = notify::AlertBook::Entry;
  static const Record type("AlertEntry", {
                                             field<&Entry::alert>("alert"),
                                             field<&Entry::relapses>("relapses"),
                                             field<&Entry::told>("told"),
                                         });
  return type;
}

const Type& describe(Tag<Letter> /*unused*/) {
  static const Record type("Letter",
                           {
                               field<&Letter::id>("id"),
                               field<&Letter::receiver>("receiver"),
                               field<&Letter::written>("written"),
                               field<&Letter::alerts>("alerts"),
                               field<&Letter::notices>("notices"),
                               field<&Letter::more>("more"),
                               field<&Letter::personal>("personal"),
                               field<&Letter::language>("language"),
                               field<&Letter::due>("due"),
                               field<&Letter::tries>("tries"),
                           },
                           {.sparse = true});
  return type;
}

}  // namespace gpuyard::codec

namespace gpuyard::notify {
namespace {

constexpr std::size_t most_silences = 1000;

Status restore(const store::Row& row, Memory& memory) {
  const std::string_view kind = row.bytes(0);
  const std::string key = row.string(1);
  const std::string_view body = row.bytes(2);
  if (kind == "alert") memory.book.restore(TRY(codec::from_json<AlertBook::Entry>(body)));
  if (kind == "letter") memory.outbox.restore(TRY(codec::from_json<Letter>(body)));
  if (kind == "receiver") memory.outbox.restore(key, TRY(codec::from_json<Standing>(body)));
  if (kind != "last") return {};
  const std::int64_t last = TRY(parse_integer(body, 0, INT64_MAX));
  if (key == "alert") memory.book.last_id = last;
  if (key == "letter") memory.outbox.last_id = last;
  if (key == "notice") memory.last_notice = last;
  return {};
}

}  // namespace

Status load(store::Database& database, Memory& memory) {
  return database.query("SELECT kind, key, body FROM notifier_records", {},
                        [&](const store::Row& row) { return restore(row, memory); });
}

void take_changes(Memory& memory, Rows& rows) {
  auto& [book, outbox, last_notice, last_notice_changed] = memory;
  if (!book.changed.empty()) rows[{"last", "alert"}] = std::to_string(book.last_id);
  if (!outbox.changed_letters.empty()) rows[{"last", "letter"}] = std::to_string(outbox.last_id);
  if (std::exchange(last_notice_changed, false))
    rows[{"last", "notice"}] = std::to_string(last_notice);
  for (const std::int64_t id : std::exchange(book.changed, {})) {
    auto& body = rows[{"alert", std::to_string(id)}] = std::nullopt;
    if (book.entries().contains(id)) body = codec::to_json(book.entries().at(id));
  }
  for (const auto& [id, receiver] : std::exchange(outbox.changed_letters, {})) {
    auto& body = rows[{"letter", std::to_string(id)}] = std::nullopt;
    if (const Letter* letter = outbox.find(receiver, id)) body = codec::to_json(*letter);
  }
  for (const std::string& name : std::exchange(outbox.changed_trays, {})) {
    auto& body = rows[{"receiver", name}] = std::nullopt;
    if (outbox.trays().contains(name)) body = codec::to_json(outbox.trays().at(name).standing);
  }
}

Status save(store::Database& database, const Rows& rows) {
  for (const auto& [place, body] : rows) {
    const auto& [kind, key] = place;
    TRY(body ? database.run("INSERT INTO notifier_records VALUES ($1, $2, $3) "
                            "ON CONFLICT (kind, key) DO UPDATE SET body = $3",
                            {kind, key, *body})
             : database.run("DELETE FROM notifier_records WHERE kind = $1 AND key = $2",
                            {kind, key}));
  }
  return {};
}

Result<std::vector<Silence>> silences_at(store::Database& database, Time now) {
  std::vector<Silence> silences;
  TRY(database.query("SELECT id, body FROM silences WHERE until > $1 ORDER BY id",
                     {store::milliseconds(now)}, [&](const store::Row& row) -> Status {
                       silences.push_back(TRY(codec::from_json<Silence>(row.bytes(1))));
                       silences.back().id = row.integer(0);
                       return {};
                     }));
  return silences;
}

Result<Silence> add_silence(store::Database& database, Silence silence, Time now) {
  if (TRY(silences_at(database, now)).size() >= most_silences)
    return fail(Fault::conflict, "there are {} silences already; end some first", most_silences);
  TRY(database.run("DELETE FROM silences WHERE until <= $1", {store::milliseconds(now)}));
  silence.id =
      *TRY(database.integer("INSERT INTO silences (until, body) VALUES ($1, $2) RETURNING id",
                            {store::milliseconds(silence.until), codec::to_json(silence)}));
  return silence;
}

Result<Silence> end_silence(store::Database& database, std::string_view id, Time now) {
  for (Silence& silence : TRY(silences_at(database, now))) {
    if (std::to_string(silence.id) != id) continue;
    TRY(database.run("DELETE FROM silences WHERE id = $1", {silence.id}));
    silence.until = now;
    return std::move(silence);
  }
  return fail(Fault::not_found, "no silence {} is in force; `gpuyard silence list` has the ids",
              quoted(id));
}

}  // namespace gpuyard::notify
