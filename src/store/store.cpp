#include "store/store.h"

#include "store/migrations.h"

namespace gpuyard::store {

Result<std::unique_ptr<Store>> Store::open(const std::string& path) {
  auto store = std::make_unique<Store>();
  store->path_ = path;
  store->writer_ = TRY(open_sqlite(path, Access::write));
  Database& writer = *store->writer_;
  TRY(migrate(writer));
  TRY(writer.begin());
  store->epoch_ = *TRY(writer.integer("UPDATE pool SET epoch = epoch + 1 RETURNING epoch"));
  TRY(writer.commit());
  return store;
}

Status Store::begin() {
  TRY(writer_->begin());
  const auto leader = writer_->integer("SELECT epoch FROM pool");
  if (leader && *leader == epoch_) return {};
  writer_->roll_back();
  return leader ? fail(Fault::unavailable, "another server has taken over {}", path_)
                : Failure(leader.error());
}

Result<std::unique_ptr<Database>> Store::borrow() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return open_sqlite(path_, Access::read);
  auto reader = std::move(idle_.back());
  idle_.pop_back();
  return reader;
}

}  // namespace gpuyard::store
