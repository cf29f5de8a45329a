// What a model's files say about the memory that it will need.
#pragma once

#include <optional>
#include <string>

#include "codec/type.h"
#include "model/service.h"

namespace gpuyard::sizing {

// Files are strangers'. Within these bounds no sum overflows.
inline constexpr std::int64_t most_layers = 4096;
inline constexpr std::int64_t most_heads = 4096;
inline constexpr std::int64_t widest_head = 1 << 16;
inline constexpr std::int64_t widest_layer = 1 << 20;
inline constexpr std::int64_t most_words = 1 << 24;
inline constexpr std::int64_t longest_context = 100'000'000;
inline constexpr Bytes largest_file = gib(1 << 14);

enum class Format : std::uint8_t { gguf, transformers };
constexpr auto names_of(Format /*unused*/) {
  return names("gguf", "transformers");
}

struct Facts {
  Format format = Format::gguf;
  std::optional<std::string> file;  // of GGUF: the one that was picked, or its first part
  std::string architecture;
  std::string precision;  // "Q4_K", "bfloat16", "awq", "fp8"
  std::int64_t weight_bytes = 0;
  bool weights_absent = false;  // so that their size is only the index's word, or worked out
  std::int64_t layers = 0;
  std::int64_t width = 0;
  std::int64_t heads = 0;
  std::int64_t cache_heads = 0;  // among how many cards its cache can be divided
  std::int64_t cache_bytes_per_token = 0;
  std::int64_t experts = 0;
  std::int64_t vocabulary = 0;
  std::optional<std::int64_t> context;  // the longest that it takes
  bool embeddings = false;
  bool encoder = false;  // it keeps no cache, and predicts no words
  bool names_pooling = false;
};

// What `gpuyard-fetch model QUESTION` is asked. It answers with Facts on stdout, or else with a
// message and one of these statuses.
struct Question {
  std::string model;
  Hub hub = Hub::huggingface;
  std::string endpoint;
  std::optional<Format> format;
};
inline constexpr const char* hub_argument = "model";
inline constexpr int hub_is_away = 1;
inline constexpr int model_is_wrong = 2;

}  // namespace gpuyard::sizing

namespace gpuyard::codec {

const Type& describe(Tag<sizing::Facts>);
const Type& describe(Tag<sizing::Question>);

}  // namespace gpuyard::codec
