#include "protocol/log_frames.h"

#include <algorithm>

#include "base/result.h"

namespace gpuyard::protocol {

std::string log_frame(Stream stream, std::string_view bytes) {
  INVARIANT(bytes.size() < (1U << 24));
  std::string frame(1, static_cast<char>(stream));
  for (const int shift : {16, 8, 0}) frame += static_cast<char>(bytes.size() >> shift);
  return frame.append(bytes);
}

void FrameReader::feed(std::string_view bytes,
                       const std::function<void(Stream, std::string_view)>& on_output) {
  while (!bytes.empty()) {
    if (header_.size() < frame_header_size) {
      left_ = header_.empty() ? 0 : left_ << 8 | static_cast<unsigned char>(bytes.front());
      header_ += bytes.front();
      bytes.remove_prefix(1);
    } else {
      const std::size_t size = std::min(left_, bytes.size());
      on_output(static_cast<Stream>(header_.front()), bytes.substr(0, size));
      bytes.remove_prefix(size);
      left_ -= size;
    }
    if (header_.size() == frame_header_size && left_ == 0) header_.clear();
  }
}

}  // namespace gpuyard::protocol
