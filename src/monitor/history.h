// What has been measured: the newest in memory, and the rest in a file that may fail at any time.
//
// It reads no clock. Safe to use from any thread but the engine's.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "monitor/chart.h"
#include "monitor/history_file.h"

namespace gpuyard::monitor {

struct Question {
  Of kind = Of::pool;
  std::vector<std::string> subjects;  // their tracks of one label are taken together
  std::int64_t from = 0;              // Unix seconds, and not negative
  std::int64_t to = 0;
  std::size_t most_labels = 256;  // the latest are chosen
};

class History {
 public:
  static constexpr std::int64_t most_points = 400;  // and two more, where the ends are not round

  // The file is opened when it is first needed.
  explicit History(std::string path) : path_(std::move(path)) {}

  // One value for each of the kind's measures.
  void add(Track track, std::span<const float> values, Time now);
  // Call it every few seconds. It writes a share of the tracks, so that each has its turn.
  void write_some(Bytes limit, Time now);
  void write_all(Bytes limit, Time now);

  Chart read(const Question& question, Time now);

  Bytes size_on_disk() const;
  bool is_writing() const { return writing_; }

 private:
  struct Unwritten {
    Points points;
    int in_last = 0;  // how many readings the last step is the mean of
  };

  // These are called with the lock held.
  Result<HistoryFile*> file();
  Status write_next(std::size_t count, std::int64_t before, Bytes limit, Time now);
  void note(const Status& outcome);

  void write(std::size_t count, std::int64_t before, Bytes limit, Time now);

  const std::string path_;
  std::mutex mutex_;
  std::map<Track, Unwritten> unwritten_;
  Track next_;  // whose turn it is
  std::optional<Time> wrote_at_;
  double owed_ = 0;  // turns
  std::unique_ptr<HistoryFile> file_;
  std::string trouble_;  // as it was last logged
  std::atomic<bool> writing_ = true;
};

}  // namespace gpuyard::monitor
