#include "stock/stocktaker.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "os/file.h"
#include "os/system.h"
#include "stock/calendar.h"
#include "stock/hour_file.h"

namespace gpuyard::stock {
namespace {

constexpr Duration save_every = 5min;   // a crash loses at most this much
constexpr Duration longest_span = 30s;  // after a longer gap, nobody knows what happened in it
constexpr std::string_view suffix = ".hour";
constexpr Bytes largest_file = mib(256);
constexpr std::int64_t block_size = 4096;

}  // namespace

void Stocktaker::begin_round(Time now) {
  span_ = now_ ? now - *now_ : census::round_every;
  if (span_ <= 0s || span_ > longest_span) span_ = census::round_every;
  now_ = now;
  const std::int64_t start = unix_seconds(now) / hour_s * hour_s;
  if (start != hour_.start) turn_to(start);
}

void Stocktaker::see(const census::Sighting& node) {
  const std::scoped_lock lock(mutex_);
  hour_.note(node, *now_, span_);
  unsaved_ = !hour_.nodes.empty();
}

void Stocktaker::end_round() {
  if (std::chrono::abs(*now_ - saved_at_) >= save_every) save();
}

void Stocktaker::turn_to(std::int64_t start) {
  save();
  Result<Hour> begun = load(start);  // by the server before this one
  may_save_ = begun || begun.error().fault != Fault::conflict;
  if (!begun && begun.error().fault != Fault::not_found)
    os::log("{} is passed over: {}", path_of(start), begun.error());
  {
    const std::scoped_lock lock(mutex_);
    hour_ = begun ? *std::move(begun) : Hour{start};
  }
  unsaved_ = false;
  prune();
}

void Stocktaker::save() {
  if (!unsaved_ || !may_save_) return;
  saved_at_ = *now_;
  const Status written = write();
  unsaved_ = !written;
  if (!std::exchange(failing_, !written) && !written)
    os::log("the use of cards is not being recorded: {}", written.error());
}

Status Stocktaker::write() const {
  TRY(os::make_folders(folder_));
  // The last of the disk is for jobs that have begun.
  if (os::nearly_full(folder_)) return fail(Fault::no_space, "the disk of {} is full", folder_);
  return os::replace_file(path_of(hour_.start), encoded(hour_));
}

void Stocktaker::prune() const {
  auto hours = stored_hours().value_or(std::vector<std::int64_t>());
  std::ranges::reverse(hours);
  Bytes taken;
  for (const std::int64_t start : hours) {
    const std::string path = path_of(start);
    struct stat facts = {};
    if (stat(path.c_str(), &facts) != 0) continue;
    taken += Bytes{(facts.st_size + block_size - 1) / block_size * block_size};
    if (taken > keeping_.size || from_unix_seconds(start) < *now_ - keeping_.age)
      unlink(path.c_str());
  }
}

std::string Stocktaker::path_of(std::int64_t start) const {
  return text("{}/{}{}", folder_, start, suffix);
}

Result<std::vector<std::int64_t>> Stocktaker::stored_hours() const {
  std::vector<std::int64_t> hours;
  if (!os::exists(folder_)) return hours;
  for (const std::string_view name : TRY(os::list_folder(folder_))) {
    if (!name.ends_with(suffix)) continue;
    const auto start = parse_integer(name.substr(0, name.size() - suffix.size()), 0, 1LL << 35);
    if (start) hours.push_back(*start);
  }
  std::ranges::sort(hours);
  return hours;
}

Result<Hour> Stocktaker::load(std::int64_t start) const {
  Hour hour = TRY(decoded(TRY(os::read_file(path_of(start), largest_file))));
  if (hour.start != start) return invalid("it holds another hour");
  return hour;
}

Result<Stocktaker::Record> Stocktaker::record_of(std::int64_t from, std::int64_t to) const {
  const auto wanted = [&](std::int64_t start) { return start + hour_s > from && start < to; };
  Record record;
  std::int64_t latest = 0;
  {
    const std::scoped_lock lock(mutex_);
    latest = hour_.start;
    if (wanted(latest)) record.under_way = hour_;
  }
  record.finished = TRY(stored_hours());
  std::erase_if(record.finished,
                [&](std::int64_t start) { return !wanted(start) || start == latest; });
  return record;
}

int Stocktaker::recall(std::span<const std::int64_t> starts,
                       const std::function<void(const Hour&)>& each,
                       const std::stop_token& stop) const {
  int unread = 0;
  // Reading an hour takes about as long as adding it up, so the next is read meanwhile.
  const auto read = [&](std::size_t place) {
    return place < starts.size() ? std::async([this, start = starts[place]] { return load(start); })
                                 : std::future<Result<Hour>>();
  };
  std::size_t place = 0;
  for (auto coming = read(place); coming.valid() && !stop.stop_requested();) {
    const Result<Hour> hour = coming.get();
    coming = read(++place);
    if (hour) each(*hour);
    if (!hour && hour.error().fault != Fault::not_found) ++unread;  // else it was just pruned
  }
  return unread;
}

}  // namespace gpuyard::stock
