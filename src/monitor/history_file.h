// history.db: every track at four finenesses, in rows of many points. For one thread at a time.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "base/units.h"
#include "monitor/points.h"
#include "store/database.h"

namespace gpuyard::monitor {

// All in seconds. A row's span is a multiple of the next tier's step, and divides that one's span.
struct Tier {
  std::int64_t step;
  std::int64_t span;
  std::int64_t kept;    // if there is room
  std::int64_t spared;  // for as long as any tier has more than its own such share
};

inline constexpr std::int64_t hour = 3600;
inline constexpr std::int64_t day = 24 * hour;
inline constexpr std::array<Tier, 4> tiers = {{{10, 600, 2 * day, hour},
                                               {60, hour, 14 * day, 6 * hour},
                                               {600, 12 * hour, 90 * day, 3 * day},
                                               {hour, 3 * day, 400 * day, 7 * day}}};

// The measures of one thing, such as a card of a node or of a job.
struct Track {
  Of kind = Of::pool;
  std::string subject;
  std::string label;

  auto operator<=>(const Track&) const = default;
};

// Damage is Fault::invalid.
class HistoryFile {
 public:
  static constexpr int format = 1;
  // What one transaction may write, if it and its journal are to fit in the room that is made.
  static constexpr std::size_t tracks_at_once = 64;

  // A file of a later format is Fault::conflict, and is not touched.
  static Result<std::unique_ptr<HistoryFile>> open(const std::string& path);

  Status transact(const std::function<Status()>& work);
  // Within a transaction. The points are of the finest tier, and go into every tier.
  Status write(const Track& track, const Points& points);

  // Drops what is too old, and then what does not fit. It does a bounded amount of work, and is
  // false if that was not enough.
  Result<bool> make_room(Bytes limit, std::int64_t now);

  // What the tier had from before this second may have been dropped.
  std::int64_t floor_of(std::size_t tier) const { return floors_.at(tier); }
  // The rows of the subject that hold any of that time, the latest first.
  Status read(std::size_t tier, Of kind, std::string_view subject, std::int64_t from,
              std::int64_t to, const std::function<void(std::string_view, const Points&)>& each);

 private:
  struct Slab {  // the rows of one tier that begin together
    std::int64_t tier = 0;
    std::int64_t start = 0;
  };

  Result<Points> merge(std::size_t tier, const Track& track, const Points& points);
  Result<std::optional<Slab>> next_to_go(bool too_large, std::int64_t now);
  Status drop_some(const Slab& slab);

  std::unique_ptr<store::Database> database_;
  std::array<std::int64_t, tiers.size()> floors_{};
};

}  // namespace gpuyard::monitor
