// Reads one HTTP/1.1 message from bytes that arrive in pieces.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "net/http.h"

namespace gpuyard::net {

// As much of a message as has been read.
struct Message {
  std::string method;  // of a request
  std::string target;  // of a request
  int status = 0;      // of a response
  Fields headers;      // repeated ones are joined by commas
  std::string body;    // may be taken away between calls

  std::size_t header_size = 0;
  bool header_done = false;
  bool done = false;

  // Known once the header is done.
  std::optional<std::uint64_t> content_length;
  bool keep_alive = false;
  bool http_1_1 = false;
  bool upgrade = false;
};

// Sets no limits: its caller watches `header_size`, the body and what is left of the input.
class MessageParser {
 public:
  static std::unique_ptr<MessageParser> for_request();
  static std::unique_ptr<MessageParser> for_response(bool answers_head);
  virtual ~MessageParser() = default;

  // Takes what it can from the front of `input`, but never more than the one message.
  virtual Status consume(std::string& input) = 0;
  // No more will come, which completes a response that states no length.
  virtual void end_of_input() = 0;

  Message message;
};

}  // namespace gpuyard::net
