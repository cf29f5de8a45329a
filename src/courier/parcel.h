// What the server and gpuyard-notify agree on. All of it is inline, as they share no library.
//
// The program reads one Parcel as JSON on stdin, and sends it. It exits with a Fate, and prints the
// reason for any but `sent`.
#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "codec/document_types.h"

namespace gpuyard::courier {

inline constexpr std::string_view program = "gpuyard-notify";
inline constexpr Duration time_limit = 20s;

enum class Fate : std::uint8_t {
  sent,
  failed,   // the receiver took nothing
  put_off,  // the mail server works, but will not take this message now
  refused,  // or ever
};

struct Line {
  std::string text;                  // printable
  std::optional<Severity> severity;  // of an alert that is firing
};

struct Parcel {
  Receiver receiver;
  std::string id;  // the same each time that it is tried
  Topic topic = Topic::alerts;
  std::vector<std::string> to;
  std::string subject;
  std::vector<Line> lines;
  std::string link;  // to the console
  std::string json;  // in place of all these words, for a webhook or an Alertmanager
};

// `pattern` is strftime's.
inline std::string utc_text(Time time, const char* pattern = "%Y-%m-%dT%H:%M:%SZ") {
  const std::time_t seconds = unix_seconds(time);
  std::tm parts = {};
  std::array<char, 64> out = {};
  return {out.data(), std::strftime(out.data(), out.size(), pattern, gmtime_r(&seconds, &parts))};
}

// The most of UTF-8 text that fits, without splitting a character.
inline std::string_view head_of(std::string_view words, std::size_t bytes) {
  if (words.size() <= bytes) return words;
  while (bytes > 0 && (words[bytes] & 0xc0) == 0x80) --bytes;
  return words.substr(0, bytes);
}

// The same, ending in "..." if it was cut.
inline std::string clipped(std::string_view words, std::size_t bytes) {
  return words.size() <= bytes ? std::string(words) : text("{}...", head_of(words, bytes - 3));
}

}  // namespace gpuyard::courier

namespace gpuyard::codec {

inline const Type& describe(Tag<courier::Line> /*unused*/) {
  using courier::Line;
  static const Record type("Line",
                           {field<&Line::text>("text"), field<&Line::severity>("severity")});
  return type;
}

inline const Type& describe(Tag<courier::Parcel> /*unused*/) {
  using courier::Parcel;
  static const Record type("Parcel", {
                                         field<&Parcel::receiver>("receiver").required(),
                                         field<&Parcel::id>("id"),
                                         field<&Parcel::topic>("topic"),
                                         field<&Parcel::to>("to"),
                                         field<&Parcel::subject>("subject"),
                                         field<&Parcel::lines>("lines"),
                                         field<&Parcel::link>("link"),
                                         field<&Parcel::json>("json"),
                                     });
  return type;
}

}  // namespace gpuyard::codec
