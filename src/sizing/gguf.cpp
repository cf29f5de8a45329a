#include "sizing/gguf.h"

#include <algorithm>

#include "base/text.h"
#include "sizing/gguf_header.h"

namespace gpuyard::sizing {
namespace {

constexpr std::int64_t most_parts = 1000;
constexpr std::int64_t cache_value_bytes = 2;  // F16, unless it is told otherwise

class Keys {
 public:
  explicit Keys(const GgufHeader& header) : header_(header) {}

  bool has(std::string_view key) const { return header_.numbers.contains(full(key)); }

  // One value serves for every layer.
  Result<std::int64_t> get(std::string_view key, std::int64_t most,
                           std::optional<std::int64_t> otherwise = {},
                           std::int64_t layer = 0) const {
    const auto found = header_.numbers.find(full(key));
    if (found == header_.numbers.end()) {
      if (otherwise) return *otherwise;
      return invalid("it is no language model: its header has no {}", quoted(full(key)));
    }
    const std::int64_t value = found->second[std::min(layer, std::ssize(found->second) - 1)];
    if (value >= 0 && value <= most) return value;
    return invalid("its header is damaged: {} is {}", quoted(full(key)), value);
  }

 private:
  std::string full(std::string_view key) const { return text("{}.{}", header_.architecture, key); }

  const GgufHeader& header_;
};

// Recurrent layers keep no cache. They have no heads for it, or stand between those that do.
Status add_layer(const Keys& keys, std::int64_t layer, Facts& facts) {
  const auto heads = TRY(keys.get("attention.head_count", most_heads, 0, layer));
  const auto cached = TRY(keys.get("attention.head_count_kv", most_heads, heads, layer));
  const auto interval = TRY(keys.get("full_attention_interval", most_layers, 1));
  facts.heads = std::max(facts.heads, heads);
  facts.cache_heads = std::max(facts.cache_heads, cached);
  if (heads == 0 || facts.encoder || (interval > 1 && (layer + 1) % interval != 0)) return {};
  const auto usual = std::min(facts.width / heads, widest_head);
  const auto key = TRY(keys.get("attention.key_length", widest_head, usual));
  const auto value = TRY(keys.get("attention.value_length", widest_head, usual));
  // With latent attention the value is a part of the key.
  const bool latent = keys.has("attention.key_length_mla");
  facts.cache_bytes_per_token += cached * (latent ? key : key + value) * cache_value_bytes;
  return {};
}

Result<Facts> shape_of(const GgufHeader& header) {
  if (header.architecture.empty()) return invalid("its header names no architecture");
  const Keys keys(header);
  Facts facts{.format = Format::gguf,
              .architecture = printable(header.architecture),
              .vocabulary = header.vocabulary};
  facts.layers = std::max<std::int64_t>(TRY(keys.get("block_count", most_layers)), 1);
  facts.width = TRY(keys.get("embedding_length", widest_layer));
  facts.experts = TRY(keys.get("expert_count", widest_layer, 0));
  if (const auto context = TRY(keys.get("context_length", INT64_MAX, 0)); context > 0)
    facts.context = std::min(context, longest_context);
  facts.names_pooling = TRY(keys.get("pooling_type", INT64_MAX, 0)) > 0;
  facts.encoder = header.architecture.find("bert") != std::string::npos;
  facts.embeddings = facts.encoder || facts.names_pooling;
  for (std::int64_t layer = 0; layer < facts.layers; ++layer) TRY(add_layer(keys, layer, facts));
  return facts;
}

}  // namespace

std::vector<std::string> parts_of(const std::string& file) {
  constexpr std::size_t length = std::string_view("-00001-of-00002.gguf").size();
  if (file.size() < length || !file.ends_with(".gguf")) return {file};
  const std::string stem = file.substr(0, file.size() - length);
  const std::string ending = file.substr(stem.size());
  const std::int64_t count = parse_integer(ending.substr(10, 5), 1, most_parts).value_or(0);
  std::vector<std::string> parts;
  for (std::int64_t i = 1; i <= count; ++i)
    parts.push_back(text("{}-{:05}-of-{:05}.gguf", stem, i, count));
  return std::ranges::count(parts, file) > 0 ? parts : std::vector{file};
}

Result<Facts> gguf_facts(Repository& repository, const std::string& first_part) {
  const std::vector<std::string> parts = parts_of(first_part);
  for (const std::string& part : parts) {
    if (!repository.files.contains(part)) return invalid("its part {} is missing", printable(part));
  }
  GgufHeader first = TRY(in_file(first_part, read_gguf_header(repository, first_part)));
  if (const auto count = first.numbers.find("split.count");
      count != first.numbers.end() && count->second.front() > std::ssize(parts)) {
    return invalid("it is one of {} parts, whose names must end as in -00001-of-{:05}.gguf",
                   count->second.front(), count->second.front());
  }
  Facts facts = TRY(in_file(first_part, shape_of(first)));
  facts.file = first_part;
  for (const std::string& part : parts) {
    facts.weight_bytes += repository.files.at(part);
    if (part == first_part) continue;
    const GgufHeader next = TRY(in_file(part, read_gguf_header(repository, part)));
    for (const auto& [type, bytes] : next.bytes_by_type) first.bytes_by_type[type] += bytes;
  }
  const auto commonest = std::ranges::max_element(first.bytes_by_type, {},
                                                  [](const auto& type) { return type.second; });
  facts.precision = commonest == first.bytes_by_type.end() ? "GGUF" : commonest->first;
  return facts;
}

}  // namespace gpuyard::sizing
