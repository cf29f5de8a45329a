// Finds a log's lines by their numbers, so that a reader can jump to any part of a large one.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "blobs/blob_store.h"
#include "codec/type.h"

namespace gpuyard::api {

struct LogQuery {
  std::optional<std::int64_t> from;  // none for the last lines
  std::int64_t count = 0;
  std::optional<std::string> find;  // then `from` is where the search begins
};

struct LogLines {
  std::int64_t from = 0;
  std::vector<std::string> lines;
  std::int64_t total = 0;
  std::int64_t bytes = 0;
  bool counted = true;                    // false while `total` is only of the log's beginning
  std::optional<std::int64_t> found;      // the number of the line
  std::optional<std::int64_t> search_on;  // from where, if the search stopped short of the end
};

// Keeps bookmarks in the logs that were read last. Safe to use from any thread.
class LogIndexes {
 public:
  explicit LogIndexes(const blobs::BlobStore& blobs) : blobs_(blobs) {}

  Result<LogLines> read(const std::string& key, const LogQuery& query);

 private:
  class Index;

  std::shared_ptr<Index> index_of(const std::string& key);

  const blobs::BlobStore& blobs_;
  std::mutex mutex_;
  std::list<std::pair<std::string, std::shared_ptr<Index>>> indexes_;  // the last used first
};

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<api::LogLines>);

}  // namespace gpuyard::codec
