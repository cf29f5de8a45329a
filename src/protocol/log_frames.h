// The bytes of an attempt's log, the same on the node, in the blob store and on the way to a
// client.
//
// A log is a run of frames: one byte for the stream, three for the length (most significant
// first), then that many bytes of output.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace gpuyard::protocol {

inline constexpr int log_format_version = 1;
inline constexpr std::size_t frame_header_size = 4;

// A `note` is gpuyard's own remark, such as how much output was left out.
enum class Stream : std::uint8_t { out = 1, err = 2, note = 3 };

// `bytes` must be shorter than 16M.
std::string log_frame(Stream stream, std::string_view bytes);

// Takes a log in pieces of any size, and hands on output as soon as it has it.
class FrameReader {
 public:
  void feed(std::string_view bytes, const std::function<void(Stream, std::string_view)>& on_output);

 private:
  std::string header_;
  std::size_t left_ = 0;  // of the frame whose header is complete
};

}  // namespace gpuyard::protocol
