// Slows down the guessing of passwords. It is kept in memory, and takes its time from its caller.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "base/units.h"

namespace gpuyard::auth {

// Failures are counted for a name at one address, for a name from anywhere, and for an address.
// The last two are lenient: a stranger should find it hard to lock a user out, and a whole campus
// may be behind one address.
class Throttle {
 public:
  static constexpr std::size_t max_tallies = 10'000;  // of each of the three

  // How long the caller must wait, if so. Otherwise the try counts as failed until it is
  // `forgiven`, so that many at once gain nothing.
  std::optional<Duration> attempt(const std::string& name, const std::string& address,
                                  Duration now);
  void forgive(const std::string& name, const std::string& address);

 private:
  struct Tally {
    int failures = 0;
    Duration last{};
    Duration faded_at{};
  };
  struct Book {
    int free = 0;       // failures before the first wait
    Duration fading{};  // in which one is forgotten
    std::map<std::string, Tally> tallies;

    Duration wait(const std::string& key, Duration now);
    void count(const std::string& key, Duration now);
  };

  std::array<Book, 3> books_ = {{{5, 15min}, {50, 5min}, {200, 10s}}};
};

}  // namespace gpuyard::auth
