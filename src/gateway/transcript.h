// A streamed answer as its client gets it: one series of events, from however many replicas.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gateway/query.h"

namespace gpuyard::gateway {

struct Tokens {
  std::int64_t input = 0;
  std::int64_t output = 0;
  bool estimated = false;
};

// Those of an answer's `usage`, if it has one.
std::optional<Tokens> tokens_in(codec::JsonView usage);

class Transcript {
 public:
  // The query must outlast it. `citations` is a JSON array for the first event, or empty.
  Transcript(const Query& query, std::string citations);

  // Takes the whole events from what a replica has sent so far, and gives those for the client. It
  // stops at the end, and at an error.
  std::string take(std::string_view bytes);
  // What follows comes from another replica.
  void start_over();
  // The same, for one that is whole, and was cut before its count: nothing else is taken from the
  // next replica. False if it has a count, or has tried that already.
  bool start_over_to_count();

  bool has_ended() const { return ended_; }
  // The replica's error event, or what else was wrong with its stream.
  const std::optional<std::string>& error() const { return error_; }
  // Whether nothing is missing but the closing events.
  bool is_whole() const;
  bool is_plain_text() const { return plain_ && (!reasoned_ || !text_.empty()); }
  bool is_blank() const { return tokens_so_far_ == 0; }

  std::string next_request() const {
    return only_counts_ ? query_.only_to_count() : query_.streamed(text_, tokens_so_far_);
  }
  // For one that is whole.
  std::string closing_events();

  Tokens tokens() const;
  std::int64_t tokens_so_far() const { return tokens_so_far_; }
  const std::string& escaped_text() const { return text_; }

 private:
  void take_event(std::string_view event, std::string& out);
  void take_chunk(codec::JsonView chunk, std::string& out);
  bool take_choice(const codec::JsonObject& choice);
  std::optional<std::string> without_repeat(const codec::JsonObject& choice);
  std::string usage_json() const;

  const Query& query_;
  const std::string model_;  // these two as JSON
  std::string citations_;
  const bool wants_usage_;

  std::string unread_;
  std::string head_;  // the first chunk's members that every later one repeats
  std::string text_;
  std::int64_t tokens_so_far_ = 0;  // one for each chunk, unless the chunks count for themselves
  std::int64_t tokens_before_ = 0;  // from earlier replicas
  std::int64_t finished_ = 0;       // choices
  std::optional<Tokens> counted_;   // by the present replica
  bool resumed_ = false;
  bool just_resumed_ = false;
  bool only_counts_ = false;
  bool told_usage_ = false;
  bool plain_ = true;
  bool reasoned_ = false;
  bool ended_ = false;
  std::optional<std::string> error_;
};

}  // namespace gpuyard::gateway
