#include "api/log_indexes.h"

#include <algorithm>

#include "codec/record.h"
#include "protocol/log_lines.h"

namespace gpuyard::api {
namespace {

using protocol::LineCutter;

constexpr std::size_t most_indexes = 256;
constexpr std::size_t most_bookmarks = 1024;  // in one; a larger log's are further apart
constexpr std::size_t piece_size = 256 << 10;
constexpr std::int64_t most_read = 256 << 20;  // for one request, to count and again to search

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

}  // namespace

class LogIndexes::Index {
 public:
  Index(const blobs::BlobStore& blobs, std::string key) : blobs_(blobs), key_(std::move(key)) {}

  // Gives the end of what has been counted.
  Result<LineCutter> catch_up(std::int64_t size) {
    const std::scoped_lock lock(mutex_);
    const std::int64_t until = std::min(size, end_.offset() + most_read);
    while (end_.offset() < until && TRY(read_on(end_, {}))) {
      if (end_.offset() - bookmarks_.back().offset() >= spacing_) bookmarks_.push_back(end_);
      if (bookmarks_.size() <= most_bookmarks) continue;
      for (std::size_t i = 1; 2 * i < bookmarks_.size(); ++i) bookmarks_[i] = bookmarks_[2 * i];
      bookmarks_.resize((bookmarks_.size() + 1) / 2);
      spacing_ *= 2;
    }
    return end_;
  }

  // Hands on the lines from `from`, while `each` asks for more. Gives the number of the next one if
  // it has read too much to go on.
  Result<std::optional<std::int64_t>> walk(
      std::int64_t from, const std::function<bool(std::int64_t, std::string_view)>& each) {
    LineCutter cutter = bookmark_before(from);
    bool more = true;
    const auto on_line = [&](std::int64_t number, std::string_view line) {
      if (more && number >= from) more = each(number, line);
    };
    for (const std::int64_t until = cutter.offset() + most_read; more;) {
      if (cutter.offset() >= until && cutter.ended_lines() > from) return cutter.ended_lines();
      if (TRY(read_on(cutter, on_line))) continue;
      if (!cutter.open_line().empty()) on_line(cutter.ended_lines(), cutter.open_line());
      break;
    }
    return std::nullopt;
  }

 private:
  Result<bool> read_on(LineCutter& cutter, const LineCutter::OnLine& on_line) const {
    const std::string bytes = TRY(blobs_.read(key_, cutter.offset(), piece_size));
    cutter.feed(bytes, on_line);
    return !bytes.empty();
  }

  LineCutter bookmark_before(std::int64_t line) {
    const std::scoped_lock lock(mutex_);
    return *std::prev(std::ranges::upper_bound(bookmarks_, line, {}, &LineCutter::ended_lines));
  }

  const blobs::BlobStore& blobs_;
  const std::string key_;
  std::mutex mutex_;
  std::vector<LineCutter> bookmarks_{1};
  std::int64_t spacing_ = piece_size;
  LineCutter end_;
};

std::shared_ptr<LogIndexes::Index> LogIndexes::index_of(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(indexes_, [&](const auto& one) { return one.first == key; });
  if (found != indexes_.end()) {
    indexes_.splice(indexes_.begin(), indexes_, found);
  } else {
    indexes_.emplace_front(key, std::make_shared<Index>(blobs_, key));
    if (indexes_.size() > most_indexes) indexes_.pop_back();
  }
  return indexes_.front().second;
}

Result<LogLines> LogIndexes::read(const std::string& key, const LogQuery& query) {
  const auto index = index_of(key);
  LogLines read{.bytes = TRY(blobs_.facts(key)).size};
  const LineCutter end = TRY(index->catch_up(read.bytes));
  read.total = end.ended_lines() + (end.open_line().empty() ? 0 : 1);
  read.counted = end.offset() >= read.bytes;
  read.from =
      query.from.value_or(query.find ? 0 : std::max<std::int64_t>(read.total - query.count, 0));
  if (read.from >= read.total) return read;
  if (query.find) {
    std::string wanted = *query.find;
    std::ranges::transform(wanted, wanted.begin(), lower);
    std::string lowered;
    read.search_on = TRY(index->walk(read.from, [&](std::int64_t number, std::string_view line) {
      lowered = line;
      if (lowered.find('\x1b') != std::string::npos) lowered = protocol::without_controls(line);
      std::ranges::transform(lowered, lowered.begin(), lower);
      if (lowered.find(wanted) != std::string::npos) read.found = number;
      return !read.found;
    }));
    if (!read.found) return read;
    read.from = *read.found;
  }
  const std::int64_t last = std::min(read.from + query.count, read.total) - 1;
  TRY(index->walk(read.from, [&](std::int64_t number, std::string_view line) {
    if (number <= last) read.lines.push_back(protocol::without_controls(line));
    return number < last;
  }));
  return read;
}

}  // namespace gpuyard::api

namespace gpuyard::codec {

using api::LogLines;

const Type& describe(Tag<LogLines> /*unused*/) {
  static const Record type(
      "LogLines",
      {
          field<&LogLines::from>("from", "the number of the first of `lines`, from 0"),
          field<&LogLines::lines>("lines"),
          field<&LogLines::total>("total", "lines so far; the last may still grow"),
          field<&LogLines::bytes>("bytes", "as stored"),
          field<&LogLines::counted>("counted", "false: `total` falls short, so ask again"),
          field<&LogLines::found>("found", "with `find`: the first line that has it"),
          field<&LogLines::search_on>("search_on",
                                      "if none did so far: ask again with this as `from`"),
      });
  return type;
}

}  // namespace gpuyard::codec
