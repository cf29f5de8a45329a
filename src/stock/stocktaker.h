// Keeps the record of who held which card, in a folder with a file for each hour.
//
// Nothing that goes wrong with the folder goes further than the log, and a gap in the record.
#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>

#include "census/rounds.h"
#include "stock/hour.h"

namespace gpuyard::stock {

// Beyond either, the oldest hours go.
struct Keeping {
  Duration age = 400 * 24h;
  Bytes size = mib(512);
};

class Stocktaker final : public census::Watcher {
 public:
  explicit Stocktaker(std::string folder, Keeping keeping = {})
      : folder_(std::move(folder)), keeping_(keeping) {}
  Stocktaker(const Stocktaker&) = delete;
  Stocktaker& operator=(const Stocktaker&) = delete;
  ~Stocktaker() override { save(); }

  void begin_round(Time now) override;
  void see(const census::Sighting& node) override;
  void end_round() override;

  // The hours that have a second in a period.
  struct Record {
    std::vector<std::int64_t> finished;  // their starts, oldest first
    std::optional<Hour> under_way;
  };
  // These two are for any thread.
  Result<Record> record_of(std::int64_t from, std::int64_t to) const;
  // Gives how many could not be read.
  int recall(std::span<const std::int64_t> starts, const std::function<void(const Hour&)>& each,
             const std::stop_token& stop = {}) const;

 private:
  std::string path_of(std::int64_t start) const;
  Result<std::vector<std::int64_t>> stored_hours() const;  // oldest first
  Result<Hour> load(std::int64_t start) const;
  void turn_to(std::int64_t start);
  void save();
  Status write() const;
  void prune() const;

  const std::string folder_;
  const Keeping keeping_;

  mutable std::mutex mutex_;  // the rounds' thread needs it only to change the hour
  Hour hour_;

  std::optional<Time> now_;  // of the round
  Duration span_{};
  Time saved_at_;
  bool unsaved_ = false;
  bool may_save_ = true;  // not over the file of a later release
  bool failing_ = false;
};

}  // namespace gpuyard::stock
