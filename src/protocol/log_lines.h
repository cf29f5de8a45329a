// Cuts a log into the lines that a terminal would leave, each short enough to show.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "protocol/log_frames.h"

namespace gpuyard::protocol {

// A longer line goes on in the next. It is cut between characters.
inline constexpr std::size_t longest_log_line = 2000;

// A carriage return begins its line anew, as progress bars mean it to. A copy goes on from where
// the original was, so it serves as a bookmark.
class LineCutter {
 public:
  using OnLine = std::function<void(std::int64_t number, std::string_view line)>;

  // Takes stored bytes in pieces of any size. `on_line` may be empty.
  void feed(std::string_view bytes, const OnLine& on_line);

  std::int64_t offset() const { return offset_; }
  std::int64_t ended_lines() const { return ended_; }
  const std::string& open_line() const { return line_; }

 private:
  void take(std::string_view output, const OnLine& on_line);
  void add(std::string_view part, const OnLine& on_line);
  void end_line(const OnLine& on_line);

  FrameReader frames_;
  std::int64_t offset_ = 0;
  std::int64_t ended_ = 0;
  std::string line_;
  bool returned_ = false;
};

// Without the sequences that colour text or move the cursor, and with other controls left out.
std::string without_controls(std::string_view line);

}  // namespace gpuyard::protocol
