// A pool's database: one connection that writes, and others that read beside it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include "base/units.h"
#include "store/database.h"

namespace gpuyard::store {

class Store {
 public:
  // Migrates, and takes the lead: whoever had it before can commit no more.
  static Result<std::unique_ptr<Store>> open(const std::string& path);

  // For the thread that owns the state.
  Database& writer() { return *writer_; }
  Status begin();  // fails if another server has taken the lead
  std::int64_t epoch() const { return epoch_; }

  // Lends a connection that sees only what is committed. For any thread.
  template <class Read>
  std::invoke_result_t<Read, Database&> read(Read read) {
    std::unique_ptr<Database> reader = TRY(borrow());
    auto result = read(*reader);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(reader));
    return result;
  }

 private:
  Result<std::unique_ptr<Database>> borrow();

  std::string path_;
  std::int64_t epoch_ = 0;
  std::unique_ptr<Database> writer_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Database>> idle_;
};

// Times as they are stored.
inline std::int64_t milliseconds(Time time) {
  return time.time_since_epoch().count();
}

inline std::optional<Time> time_in(const Row& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(Time(Duration(row.integer(column))));
}

}  // namespace gpuyard::store
