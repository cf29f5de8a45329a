// A base's files, and their opening, tidying and erasing.
#include "knowledge/base.h"

#include <array>

#include "os/file.h"
#include "os/system.h"
#include "store/migrations.h"
#include "store/store.h"

namespace gpuyard::knowledge {
namespace {

using store::Database;
using store::Row;

constexpr std::size_t max_idle_readers = 4;

// A released step never changes. A document's passages have consecutive ids from `first`, which
// `words` and `vectors` share, and `tried` of them have been through the embedding service. `loose`
// has the blobs of no document: uploads, and with `until` 0 those of documents that have gone.
constexpr std::array<const char*, 1> format_steps = {R"sql(
CREATE TABLE base (
  last_passage INTEGER NOT NULL, service TEXT NOT NULL, sample BLOB NOT NULL,
  soiled INTEGER NOT NULL);
INSERT INTO base VALUES (0, '', '', 0);
CREATE TABLE documents (
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, state TEXT NOT NULL, note TEXT,
  bytes INTEGER NOT NULL, digest TEXT NOT NULL, blob TEXT NOT NULL UNIQUE, added_by TEXT NOT NULL,
  added_at INTEGER NOT NULL, pages INTEGER, first INTEGER NOT NULL DEFAULT 0,
  passages INTEGER NOT NULL DEFAULT 0, tried INTEGER NOT NULL DEFAULT 0,
  vectors INTEGER NOT NULL DEFAULT 0);
CREATE INDEX documents_by_name ON documents (name);
CREATE INDEX documents_to_read ON documents (id) WHERE state = 'reading';
CREATE INDEX documents_to_embed ON documents (id) WHERE tried < passages;
CREATE TABLE passages (
  id INTEGER PRIMARY KEY, document INTEGER NOT NULL, page INTEGER, heading TEXT,
  text TEXT NOT NULL);
CREATE VIRTUAL TABLE words USING fts5(body, tokenize = 'porter ascii');
CREATE TABLE vectors (id INTEGER PRIMARY KEY, document INTEGER NOT NULL, bytes BLOB NOT NULL);
CREATE TABLE loose (blob TEXT PRIMARY KEY, until INTEGER NOT NULL);
)sql"};

std::string database_path(const std::string& folder, const std::string& id) {
  return text("{}/{}/base.db", folder, id);
}

}  // namespace

// The folder goes last, since it is what tells a later server that there is something to erase.
Status erase_base(const std::string& folder, blobs::BlobStore& blobs, const std::string& id) {
  for (const std::string& name : TRY(blobs.list("knowledge/" + id)))
    TRY(blobs.remove(text("knowledge/{}/{}", id, name)));
  return os::remove_tree(folder + "/" + id);
}

Base::Base(std::string folder, blobs::BlobStore& blobs, std::string id)
    : folder_(std::move(folder)), blobs_(blobs), id_(std::move(id)) {}

std::string Base::blob_key(std::string_view upload) const {
  return text("knowledge/{}/{}", id_, upload);
}

Result<Base::Use> Base::use() {
  used_at_ = os::uptime();
  while (!destroyed_) {
    if (Use shared(life_); writer_) return shared;
    const std::scoped_lock alone(life_);
    if (!writer_ && !destroyed_) TRY(open());
  }
  return fail(Fault::not_found, "the knowledge base has been deleted");
}

Status Base::open() {
  const std::string path = database_path(folder_, id_);
  TRY(os::make_folders(folder_));
  TRY(os::make_folders(os::parent_of(path)));
  auto writer = TRY(store::open_sqlite(path, store::Access::write));
  // What is deleted is overwritten, and nothing of it is spilled into the system's temporary files.
  TRY(writer->run_script("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"));
  TRY(store::migrate(*writer, format_steps));
  for (const std::string& folder : {os::parent_of(path), folder_, os::parent_of(folder_)})
    TRY(os::sync_folder(folder));
  TRY(writer->query("SELECT service, sample FROM base", {}, [&](const Row& row) -> Status {
    maker_ = {row.string(0), row.string(1)};
    return {};
  }));
  writer_ = std::move(writer);
  return {};
}

void Base::close() {
  index_.reset();
  idle_readers_.clear();
  writer_.reset();
}

void Base::rest_after(Duration idle) {
  if (os::uptime() - used_at_.load() < idle) return;
  if (const std::unique_lock alone(life_, std::try_to_lock); alone) close();
}

Status Base::destroy() {
  destroyed_ = true;
  const std::scoped_lock alone(life_);
  close();
  return erase_base(folder_, blobs_, id_);
}

Status Base::read(const Work& work) {
  std::unique_ptr<Database> reader;
  if (const std::scoped_lock lock(readers_mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) {
    reader = TRY(store::open_sqlite(database_path(folder_, id_), store::Access::read));
    TRY(reader->run_script("PRAGMA cache_size = -8192; PRAGMA temp_store = MEMORY"));
  }
  Status status = work(*reader);
  const std::scoped_lock lock(readers_mutex_);
  if (idle_readers_.size() < max_idle_readers) idle_readers_.push_back(std::move(reader));
  return status;
}

Status Base::transact(const Work& work) {
  TRY(writer_->begin());
  Status status = work(*writer_);
  if (status) return writer_->commit();
  writer_->roll_back();
  return status;
}

Status Base::drop_loose() {
  const std::int64_t now = store::milliseconds(os::now());
  TRY(writer_->query("SELECT blob FROM loose WHERE until <= $1", {now},
                     [&](const Row& row) { return blobs_.remove(blob_key(row.bytes(0))); }));
  return writer_->run("DELETE FROM loose WHERE until <= $1", {now});
}

Status Base::after_removal(const std::vector<std::int64_t>& documents) {
  ++changes_;
  if (const std::scoped_lock lock(index_mutex_); index_) {
    for (const std::int64_t document : documents) index_->remove(document);
  }
  TRY(drop_loose());
  // The log still has the pages as they were.
  return documents.empty() ? Status() : writer_->run("PRAGMA wal_checkpoint(TRUNCATE)");
}

Result<bool> Base::tidy() {
  const Use held = TRY(use());
  const std::scoped_lock lock(writing_);
  TRY(drop_loose());
  if (TRY(writer_->integer("SELECT soiled FROM base")) == 1) {
    // FTS5 only marks words as deleted, until it writes its index anew.
    TRY(transact([](Database& database) {
      return database.run("INSERT INTO words (words) VALUES ('optimize')");
    }));
    if (TRY(writer_->integer("PRAGMA wal_checkpoint(TRUNCATE)")) != 0)
      return fail(Fault::unavailable, "searches are keeping its log from being emptied");
    TRY(writer_->run("UPDATE base SET soiled = 0"));
  }
  return TRY(writer_->integer("SELECT count(*) FROM loose")) > 0;
}

}  // namespace gpuyard::knowledge
