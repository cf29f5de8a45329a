// A base's documents: receiving, indexing, replacing and removing them.
#include <algorithm>

#include "base/text.h"
#include "crypto/secrets.h"
#include "knowledge/base.h"
#include "knowledge/words.h"
#include "os/system.h"
#include "store/store.h"

namespace gpuyard::knowledge {
namespace {

using store::Database;
using store::Row;
using Ids = std::vector<std::int64_t>;

constexpr Duration upload_patience = 1h;
constexpr std::int64_t max_uploads = 100;
constexpr std::int64_t max_documents = 100'000;
constexpr std::int64_t max_base_passages = 1'000'000;
constexpr std::size_t max_name_bytes = 1000;

#define DOCUMENTS                                                                           \
  "SELECT id, name, state, note, bytes, pages, passages, vectors, added_by, added_at FROM " \
  "documents "

Result<std::vector<DocumentRecord>> records(Database& database, const char* sql,
                                            store::Parameters parameters) {
  std::vector<DocumentRecord> found;
  TRY(database.query(sql, parameters, [&](const Row& row) -> Status {
    const auto states = names_of(DocumentState{});
    found.push_back({.id = row.integer(0),
                     .name = row.string(1),
                     .state = static_cast<DocumentState>(std::ranges::find(states, row.bytes(2)) -
                                                         states.begin()),
                     .note = row.is_null(3) ? std::nullopt : std::optional(row.string(3)),
                     .bytes = row.integer(4),
                     .pages = row.is_null(5) ? std::nullopt : std::optional<int>(row.integer(5)),
                     .passages = row.integer(6),
                     .vectors = row.integer(7),
                     .added_by = row.string(8),
                     .added_at = *store::time_in(row, 9)});
    return {};
  }));
  return found;
}

// Erases the versions that `sql` selects, and gives their ids.
Result<Ids> erase_versions(Database& database, const char* sql, store::Parameters parameters) {
  Ids ids;
  TRY(database.query(sql, parameters, [&](const Row& row) -> Status {
    ids.push_back(row.integer(0));
    return {};
  }));
  for (const std::int64_t id : ids) {
    const auto first = *TRY(database.integer("SELECT first FROM documents WHERE id = $1", {id}));
    const auto count = *TRY(database.integer("SELECT passages FROM documents WHERE id = $1", {id}));
    for (const char* erasure : {"DELETE FROM words WHERE rowid >= $1 AND rowid < $2",
                                "DELETE FROM vectors WHERE id >= $1 AND id < $2",
                                "DELETE FROM passages WHERE id >= $1 AND id < $2"}) {
      TRY(database.run(erasure, {first, first + count}));
    }
    if (count > 0) TRY(database.run("UPDATE base SET soiled = 1"));
    TRY(database.run("REPLACE INTO loose SELECT blob, 0 FROM documents WHERE id = $1", {id}));
    TRY(database.run("DELETE FROM documents WHERE id = $1", {id}));
  }
  return ids;
}

Status insert_passages(Database& database, const Unread& document,
                       const extract::Extraction& extraction) {
  const std::int64_t first = *TRY(database.integer("SELECT last_passage + 1 FROM base"));
  std::int64_t id = first;
  for (const auto& [words, page, heading] : extraction.passages) {
    TRY(database.run("INSERT INTO passages VALUES ($1, $2, $3, $4, $5)",
                     {id, document.id, page ? store::Parameter(std::int64_t{*page}) : nullptr,
                      store::or_null(heading), words}));
    TRY(database.run("INSERT INTO words (rowid, body) VALUES ($1, $2)",
                     {id++, indexed_words(heading.value_or("") + "." + words)}));
  }
  TRY(database.run("UPDATE base SET last_passage = $1", {id - 1}));
  const auto& pages = extraction.pages;
  return database.run(
      "UPDATE documents SET state = 'ready', note = $2, pages = $3, first = $4, passages = $5 "
      "WHERE id = $1",
      {document.id, store::or_null(extraction.note),
       pages ? store::Parameter(std::int64_t{*pages}) : nullptr, first, id - first});
}

Status check_upload_name(const std::string& upload) {
  if (upload.size() >= 16 && upload.size() <= 64 &&
      upload.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return {};
  }
  return in_field("upload", invalid("must be 16 to 64 random hex digits"));
}

Status check_document_name(const std::string& name) {
  if (trimmed(name).empty() || name.size() > max_name_bytes)
    return invalid("a document's name has 1 to {} bytes", max_name_bytes);
  if (printable(name) == name) return {};
  return invalid("the name {} is not UTF-8, or has control characters in it", quoted(name));
}

}  // namespace

Result<Received> Base::receive(const std::string& upload, std::int64_t offset,
                               std::string_view part) {
  TRY(check_upload_name(upload));
  TRY(in_field("offset", check_range(offset, 0, extract::max_document.count)));
  if (offset + std::ssize(part) > extract::max_document.count)
    return invalid("a document has at most {}", extract::max_document);
  TRY(blobs_.require_room({std::ssize(part)}));
  const Use held = TRY(use());
  const std::scoped_lock lock(writing_);
  if (TRY(writer_->integer("SELECT id FROM documents WHERE blob = $1", {upload})))
    return fail(Fault::conflict, "that upload has become a document; begin another");
  TRY(drop_loose());
  if (TRY(writer_->integer("SELECT count(*) FROM loose WHERE blob <> $1", {upload})) >=
      max_uploads) {
    return fail(Fault::conflict, "{} uploads are unfinished; each is dropped after {}", max_uploads,
                duration_text(upload_patience));
  }
  // Noted first, so that no crash leaves bytes that nobody knows of.
  TRY(writer_->run("REPLACE INTO loose VALUES ($1, $2)",
                   {upload, store::milliseconds(os::now() + upload_patience)}));
  ++changes_;
  const std::int64_t size = TRY(blobs_.append(blob_key(upload), {}, offset, part));
  if (size >= offset) return Received{size};
  return fail(Fault::conflict, "only {} bytes of that upload are here; go on from there", size);
}

Result<std::string> Base::digest_of(const std::string& upload, std::int64_t bytes) const {
  std::string digests;
  for (std::int64_t offset = 0; offset < bytes; offset += part_size.count)
    digests += crypto::sha256_hex(TRY(blobs_.read(blob_key(upload), offset, part_size.count)));
  return crypto::sha256_hex(digests);
}

Result<DocumentRecord> Base::add(const std::string& name, const std::string& upload,
                                 const std::string& user) {
  TRY(check_upload_name(upload));
  const Use held = TRY(use());
  const std::scoped_lock lock(writing_);
  std::vector<DocumentRecord> found =
      TRY(records(*writer_, DOCUMENTS "WHERE blob = $1 AND name = $2", {upload, name}));
  if (!found.empty()) return found.front();
  if (!TRY(writer_->integer("SELECT 1 FROM loose WHERE blob = $1 AND until > 0", {upload})))
    return fail(Fault::not_found, "no such upload is under way; send the document again");

  const std::int64_t bytes = TRY(blobs_.facts(blob_key(upload))).size;
  const std::string digest = TRY(digest_of(upload, bytes));
  Ids erased;
  const Status added = transact([&](Database& database) -> Status {
    TRY(check_document_name(name));
    if (TRY(database.integer("SELECT count(*) FROM documents WHERE name <> $1", {name})) >=
        max_documents) {
      return fail(Fault::conflict, "a knowledge base has at most {} documents", max_documents);
    }
    erased = TRY(erase_versions(
        database, "SELECT id FROM documents WHERE name = $1 AND state <> 'ready'", {name}));
    found = TRY(records(database, DOCUMENTS "WHERE name = $1 AND digest = $2", {name, digest}));
    if (!found.empty()) return database.run("UPDATE loose SET until = 0 WHERE blob = $1", {upload});
    TRY(
        database.run("INSERT INTO documents (name, state, bytes, digest, blob, added_by, added_at) "
                     "VALUES ($1, 'reading', $2, $3, $4, $5, $6)",
                     {name, bytes, digest, upload, user, store::milliseconds(os::now())}));
    found = TRY(records(database, DOCUMENTS "WHERE blob = $1", {upload}));
    return database.run("DELETE FROM loose WHERE blob = $1", {upload});
  });
  if (!added) TRY(writer_->run("UPDATE loose SET until = 0 WHERE blob = $1", {upload}));
  TRY(after_removal(erased));
  if (!added) return Failure(added.error());
  return found.front();
}

Status Base::remove(const std::string& name, std::int64_t last_id) {
  const Use held = TRY(use());
  const std::scoped_lock lock(writing_);
  Ids erased;
  TRY(transact([&](Database& database) -> Status {
    erased = TRY(erase_versions(database, "SELECT id FROM documents WHERE name = $1 AND id <= $2",
                                {name, last_id}));
    return {};
  }));
  return after_removal(erased);
}

Result<std::optional<DocumentRecord>> Base::newest(const std::string& name) {
  const Use held = TRY(use());
  std::vector<DocumentRecord> found;
  TRY(read([&](Database& database) -> Status {
    found = TRY(records(database, DOCUMENTS "WHERE name = $1 ORDER BY id DESC", {name}));
    return {};
  }));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

Result<std::vector<DocumentRecord>> Base::documents(std::int64_t after_id, std::int64_t limit) {
  const Use held = TRY(use());
  std::vector<DocumentRecord> found;
  TRY(read([&](Database& database) -> Status {
    found =
        TRY(records(database, DOCUMENTS "WHERE id > $1 ORDER BY id LIMIT $2", {after_id, limit}));
    return {};
  }));
  return found;
}

Result<BaseRecord> Base::counts() {
  const Use held = TRY(use());
  BaseRecord record;
  const auto take = [&](const Row& row) -> Status {
    record = {.documents = row.integer(0),
              .reading = row.integer(1),
              .failed = row.integer(2),
              .passages = row.integer(3),
              .vectors = row.integer(4)};
    return {};
  };
  TRY(read([&](Database& database) {
    return database.query(
        "SELECT sum(state = 'ready'), sum(state = 'reading'), sum(state = 'failed'), "
        "sum(passages), sum(vectors) FROM documents",
        {}, take);
  }));
  return record;
}

Result<std::optional<Unread>> Base::next_unread() {
  const Use held = TRY(use());
  std::optional<Unread> next;
  TRY(read([&](Database& database) {
    return database.query(
        "SELECT id, name, blob, bytes FROM documents WHERE state = 'reading' ORDER BY id LIMIT 1",
        {}, [&](const Row& row) -> Status {
          next = {row.integer(0), row.string(1), blob_key(row.bytes(2)), row.integer(3)};
          return {};
        });
  }));
  return next;
}

Status Base::finish_reading(const Unread& document, const extract::Extraction& extraction) {
  const Use held = TRY(use());
  const std::scoped_lock lock(writing_);
  Ids erased;
  TRY(transact([&](Database& database) -> Status {
    if (!TRY(database.integer("SELECT 1 FROM documents WHERE id = $1 AND state = 'reading'",
                              {document.id}))) {
      return {};  // it was removed or replaced meanwhile
    }
    const auto others = TRY(
        database.integer("SELECT sum(passages) FROM documents WHERE name <> $1", {document.name}));
    const bool fits = others.value_or(0) + std::ssize(extraction.passages) <= max_base_passages;
    if (fits && !extraction.passages.empty()) {
      erased = TRY(erase_versions(database, "SELECT id FROM documents WHERE name = $1 AND id <> $2",
                                  {document.name, document.id}));
      return insert_passages(database, document, extraction);
    }
    const std::string why =
        fits ? extraction.note.value_or("it has no text")
             : text("a knowledge base has at most {} passages", max_base_passages);
    TRY(database.run("REPLACE INTO loose SELECT blob, 0 FROM documents WHERE id = $1",
                     {document.id}));
    return database.run("UPDATE documents SET state = 'failed', note = $2 WHERE id = $1",
                        {document.id, why});
  }));
  return after_removal(erased);
}

}  // namespace gpuyard::knowledge
