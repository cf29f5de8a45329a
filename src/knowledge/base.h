// One knowledge base: its originals in the blob store, and all else in a database of its own, so
// that no query can reach another's passages.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "blobs/blob_store.h"
#include "extract/extraction.h"
#include "knowledge/fair_mutex.h"
#include "knowledge/records.h"
#include "knowledge/vectors.h"
#include "store/database.h"

namespace gpuyard::knowledge {

inline constexpr int max_found = 50;

// Removes the database and the originals, from wherever an earlier try stopped.
Status erase_base(const std::string& folder, blobs::BlobStore& blobs, const std::string& id);

// A document that waits to be read.
struct Unread {
  std::int64_t id = 0;
  std::string name;
  std::string blob;  // its whole key
  std::int64_t bytes = 0;
};

// The next passages of one document that have no vectors.
struct Batch {
  std::int64_t document = 0;
  std::string user;  // who added it
  std::int64_t first = 0;
  std::vector<std::string> texts;
};

// Vectors compare only if one model made them. A model is known by its service, and by the vector
// that it gives for a fixed text.
struct Maker {
  std::string service;
  std::string sample;  // packed
};

bool alike(const Maker& one, const Maker& other);

// A name has at most one version that is ready, and one newer that is being read or has failed.
// Every change is durable on return. Safe to use from any thread; searches go on during a change.
class Base {
 public:
  // Nothing is opened, or made, until it is needed.
  Base(std::string folder, blobs::BlobStore& blobs, std::string id);

  // Adds to an upload, which the sender names with hex digits. Repeating a part is harmless.
  Result<Received> receive(const std::string& upload, std::int64_t offset, std::string_view part);
  // Makes the upload the next version of a document, unless that already has the same bytes.
  Result<DocumentRecord> add(const std::string& name, const std::string& upload,
                             const std::string& user);
  // The versions of it up to `last_id`, with their passages, vectors and originals.
  Status remove(const std::string& name, std::int64_t last_id);

  Result<std::optional<DocumentRecord>> newest(const std::string& name);
  Result<std::vector<DocumentRecord>> documents(std::int64_t after_id, std::int64_t limit);
  Result<BaseRecord> counts();

  Result<std::optional<Unread>> next_unread();
  // Without passages it has failed, and the version before stays.
  Status finish_reading(const Unread& document, const extract::Extraction& extraction);

  Result<std::optional<Batch>> next_batch(std::int64_t size);
  // Drops the vectors, to be made again, unless this service or this maker made them.
  Status expect_vectors_of(const std::optional<std::string>& service);
  Status expect_vectors_of(const Maker& maker);
  // An empty vector is for a passage that goes without. A batch that is out of date is dropped.
  Status store_vectors(const Batch& batch, const Maker& maker, const std::vector<Vector>& vectors);

  // By keywords and, unless it is empty, by `vector`. The citations lack `knowledge` and `team`.
  Result<std::vector<Citation>> search(std::string_view query, const Vector& vector, int limit);

  // Clears away what removals, crashes and abandoned uploads have left. True if there are uploads
  // that may yet be abandoned.
  Result<bool> tidy();
  // Closes the database and frees the vectors, if nobody has needed them for so long.
  void rest_after(Duration idle);
  // Waits for what is under way, and erases it. All that comes later is Fault::not_found.
  Status destroy();

  // Goes up with every change that leaves work to do.
  std::int64_t changes() const { return changes_; }

 private:
  using Use = std::shared_lock<FairMutex>;
  using Work = std::function<Status(store::Database&)>;

  Result<Use> use();
  Status open();
  void close();
  std::string blob_key(std::string_view upload) const;
  Result<std::string> digest_of(const std::string& upload, std::int64_t bytes) const;

  // These are called with a Use, and all but the first with `writing_`.
  Status read(const Work& work);
  Status transact(const Work& work);
  Status drop_loose();
  Status drop_vectors(const Maker& next);
  Status after_removal(const std::vector<std::int64_t>& documents);
  Status load_vectors();

  const std::string folder_;
  blobs::BlobStore& blobs_;
  const std::string id_;
  std::atomic<std::int64_t> changes_ = 0;
  std::atomic<Duration> used_at_{};  // of os::uptime

  // Locks are taken in this order.
  FairMutex life_;  // shared by all who use the database; held alone to open or close it
  std::atomic<bool> destroyed_ = false;
  std::mutex writing_;
  std::unique_ptr<store::Database> writer_;
  FairMutex index_mutex_;
  std::optional<VectorIndex> index_;  // loaded by the first search. It changes under `writing_` too
  Maker maker_;                       // which changes likewise
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<store::Database>> idle_readers_;
};

}  // namespace gpuyard::knowledge
