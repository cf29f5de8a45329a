// What the notifier keeps in the pool's database.
#pragma once

#include "notify/outbox.h"

namespace gpuyard::notify {

// All that outlasts the server. Memory is ahead of the database, so that a disk which takes
// nothing more can still be told of.
struct Memory {
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  AlertBook book;
  Outbox outbox{book};
  std::int64_t last_notice = 0;  // that has been offered to the outbox
  bool last_notice_changed = false;
};

// By kind and key. One with no body is to be deleted.
using Rows = std::map<std::pair<std::string, std::string>, std::optional<std::string>>;

Status load(store::Database& database, Memory& memory);
// Adds what has changed since the last call.
void take_changes(Memory& memory, Rows& rows);
Status save(store::Database& database, const Rows& rows);

// Those that have not run out, in order of id.
Result<std::vector<Silence>> silences_at(store::Database& database, Time now);
// Gives it its id.
Result<Silence> add_silence(store::Database& database, Silence silence, Time now);
Result<Silence> end_silence(store::Database& database, std::string_view id, Time now);

}  // namespace gpuyard::notify
