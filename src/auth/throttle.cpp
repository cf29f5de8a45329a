#include "auth/throttle.h"

#include <algorithm>

namespace gpuyard::auth {
namespace {

constexpr Duration first_wait = 2s;  // it doubles with each further failure
constexpr int most_doublings = 9;

// In the order of the books.
std::array<std::string, 3> keys_of(const std::string& name, const std::string& address) {
  return {address + " " + name, name, address};
}

}  // namespace

Duration Throttle::Book::wait(const std::string& key, Duration now) {
  const auto found = tallies.find(key);
  if (found == tallies.end()) return {};
  Tally& tally = found->second;
  const auto faded = std::min<std::int64_t>((now - tally.faded_at) / fading, tally.failures);
  tally.failures -= static_cast<int>(faded);
  tally.faded_at = tally.failures == 0 ? now : tally.faded_at + faded * fading;
  if (tally.failures < free) return {};
  return tally.last + first_wait * (1 << std::min(tally.failures - free, most_doublings)) - now;
}

void Throttle::Book::count(const std::string& key, Duration now) {
  // What goes is the one that would fade first, so a flood of names frees none that is held up.
  if (tallies.size() >= max_tallies && !tallies.contains(key)) {
    tallies.erase(std::ranges::min_element(tallies, {}, [&](const auto& entry) {
      return entry.second.faded_at + entry.second.failures * fading;
    }));
  }
  Tally& tally = tallies.try_emplace(key, Tally{.faded_at = now}).first->second;
  ++tally.failures;
  tally.last = now;
}

std::optional<Duration> Throttle::attempt(const std::string& name, const std::string& address,
                                          Duration now) {
  const auto keys = keys_of(name, address);
  Duration wait{};
  for (std::size_t i = 0; i < keys.size(); ++i) wait = std::max(wait, books_[i].wait(keys[i], now));
  if (wait > Duration{}) return wait;
  for (std::size_t i = 0; i < keys.size(); ++i) books_[i].count(keys[i], now);
  return std::nullopt;
}

// One's own password does not wipe out one's guesses at other people's.
void Throttle::forgive(const std::string& name, const std::string& address) {
  const auto keys = keys_of(name, address);
  books_[0].tallies.erase(keys[0]);
  for (std::size_t i = 1; i < keys.size(); ++i) {
    const auto found = books_[i].tallies.find(keys[i]);
    if (found != books_[i].tallies.end() && --found->second.failures <= 0)
      books_[i].tallies.erase(found);
  }
}

}  // namespace gpuyard::auth
