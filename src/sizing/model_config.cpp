#include "sizing/model_config.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard::sizing {
namespace {

using codec::Value;
using Names = std::initializer_list<const char*>;

constexpr std::int64_t value_bytes = 2;  // the engines compute, and keep their cache, in 16 bits

const Value* member(const Value& map, Names names) {
  for (const char* name : names) {
    const Value* found = map.find(name);
    if (found != nullptr && found->kind != Value::Kind::null) return found;
  }
  return nullptr;
}

std::string word(const Value& map, Names names) {
  const Value* found = member(map, names);
  if (found != nullptr && found->kind == Value::Kind::list && !found->items.empty())
    found = &found->items.front();
  return found == nullptr ? "" : printable(found->scalar.substr(0, 100));
}

// Of a list with one for each layer, the largest.
Result<std::int64_t> number(const Value& map, Names names, std::int64_t most,
                            std::optional<std::int64_t> otherwise = {}) {
  const Value* found = member(map, names);
  if (found == nullptr) {
    if (otherwise) return *otherwise;
    return invalid("it is of no language model that is known: it has no {}", *names.begin());
  }
  std::int64_t largest = 0;
  for (const Value& item : found->items.empty() ? std::span(found, 1) : found->items) {
    const auto one = TRY(in_field(found->key, parse_integer(item.scalar, otherwise ? 0 : 1, most)));
    largest = std::max(largest, one);
  }
  return largest == 0 ? *otherwise : largest;
}

// Models that see or hear keep it apart.
const Value& language_part(Value&&) = delete;
const Value& language_part(const Value& config) {
  const Value* inner =
      member(config, {"text_config", "llm_config", "language_config", "thinker_config"});
  return inner != nullptr && inner->kind == Value::Kind::map ? language_part(*inner) : config;
}

// Those with a sliding window are counted in full, as not every engine saves on them.
Result<std::int64_t> layers_with_cache(const Value& part, std::int64_t layers) {
  const Value* kinds = member(part, {"layer_types", "layers_block_type"});
  if (kinds == nullptr || std::ssize(kinds->items) != layers)
    return layers / TRY(number(part, {"full_attention_interval"}, most_layers, 1));
  return std::ranges::count_if(kinds->items, [](const Value& kind) {
    return kind.scalar != "linear_attention" && kind.scalar != "mamba" && kind.scalar != "conv";
  });
}

// Adds the cache, and gives the parameters of one layer's attention.
Result<double> add_attention(const Value& part, Facts& facts) {
  const auto size = [&](Names names, std::int64_t otherwise) {
    return number(part, names, widest_head, otherwise);
  };
  const auto layers = facts.encoder ? 0 : TRY(layers_with_cache(part, facts.layers));
  const auto width = static_cast<double>(facts.width);
  const auto heads = static_cast<double>(facts.heads);
  // Latent attention keeps one short vector for all heads, and so whole on every card.
  if (const auto rank = TRY(size({"kv_lora_rank"}, 0)); rank > 0) {
    const auto rope = TRY(size({"qk_rope_head_dim"}, 0));
    const auto rest = TRY(size({"qk_nope_head_dim"}, 0));
    const auto value = TRY(size({"v_head_dim"}, rest));
    const auto query = TRY(size({"q_lora_rank"}, 0));
    facts.cache_heads = 1;
    facts.cache_bytes_per_token = layers * (rank + rope) * value_bytes;
    const double queries = heads * (rest + rope);
    return (query > 0 ? query * (width + queries) : width * queries) + width * (rank + rope) +
           rank * heads * (rest + value) + heads * value * width;
  }
  const auto head =
      TRY(size({"head_dim", "kv_channels"}, std::min(facts.width / facts.heads, widest_head)));
  facts.cache_heads = TRY(number(part, {"num_key_value_heads", "multi_query_group_num"}, most_heads,
                                 word(part, {"multi_query"}) == "true" ? 1 : facts.heads));
  facts.cache_bytes_per_token = layers * 2 * facts.cache_heads * head * value_bytes;
  return 2 * width * head * (heads + facts.cache_heads);
}

// The parameters of all feed-forward parts. Every expert is in memory, however few are asked.
Result<double> add_experts(const Value& part, Facts& facts) {
  const auto size = [&](Names names, std::int64_t otherwise) {
    return number(part, names, widest_layer, otherwise);
  };
  const auto dense = TRY(size({"intermediate_size", "ffn_hidden_size"}, 0));
  const auto expert = TRY(size({"moe_intermediate_size"}, dense));
  facts.experts = TRY(size({"n_routed_experts", "num_local_experts", "num_experts"}, 0));
  const auto shared = TRY(size({"n_shared_experts"}, 0)) * expert +
                      TRY(size({"shared_expert_intermediate_size"}, 0));
  const auto first = TRY(size({"first_k_dense_replace"}, 0));
  const auto plain = facts.experts == 0 ? facts.layers : std::min(first, facts.layers);
  const auto units = plain * dense + (facts.layers - plain) * (facts.experts * expert + shared);
  return (facts.encoder ? 2.0 : 3.0) * facts.width * units;
}

// Sets the precision, and gives the bits that a parameter takes with its share of the scales.
Result<double> add_precision(const Value& config, const Value& part, Facts& facts) {
  const Value* scheme = member(config, {"quantization_config"});
  if (scheme == nullptr) scheme = member(part, {"quantization_config"});
  if (scheme == nullptr) {
    facts.precision = word(part, {"dtype", "torch_dtype"});
    if (facts.precision.empty()) facts.precision = word(config, {"dtype", "torch_dtype"});
    return 8.0 * value_bytes;
  }
  facts.precision = word(*scheme, {"quant_method"});
  if (word(*scheme, {"format"}) == "float-quantized") facts.precision = "fp8";
  const bool four = facts.precision.ends_with("fp4") || word(*scheme, {"load_in_4bit"}) == "true" ||
                    word(*scheme, {"format"}) == "pack-quantized";
  const auto bits = TRY(number(*scheme, {"bits", "w_bit"}, 32, four ? 4 : 8));
  return bits + (bits < 8 ? 0.25 : 0);
}

bool has_any(std::string_view name, Names parts) {
  return std::ranges::any_of(
      parts, [&](const char* part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace

Result<Facts> facts_in_config(const Value& config) {
  const Value& part = language_part(config);
  const std::string kind = word(config, {"architectures"});
  Facts facts{.format = Format::transformers, .architecture = word(config, {"model_type"})};
  facts.encoder = has_any(folded(kind + facts.architecture), {"bert", "mpnet"});
  facts.embeddings = facts.encoder;
  facts.layers =
      TRY(number(part, {"num_hidden_layers", "num_layers", "n_layer", "n_layers"}, most_layers));
  facts.width = TRY(number(part, {"hidden_size", "n_embd", "d_model"}, widest_layer));
  facts.heads = TRY(number(part, {"num_attention_heads", "n_head", "n_heads"}, most_heads));
  facts.vocabulary = TRY(number(part, {"vocab_size", "padded_vocab_size"}, most_words, 0));
  const auto context = TRY(number(
      part, {"max_position_embeddings", "seq_length", "n_positions", "max_seq_len"}, INT64_MAX, 0));
  // RoBERTa's first two positions are never used.
  if (context > 2)
    facts.context =
        std::min(context, longest_context) - (has_any(facts.architecture, {"roberta"}) ? 2 : 0);

  const double attention = TRY(add_attention(part, facts));
  const double feed_forward = TRY(add_experts(part, facts));
  const double bits = TRY(add_precision(config, part, facts));
  const bool tied = facts.encoder || word(part, {"tie_word_embeddings"}) == "true";
  const double bytes = (attention * facts.layers + feed_forward) * bits / 8 +
                       (tied ? 1.0 : 2.0) * facts.vocabulary * facts.width * value_bytes;
  if (feed_forward > 0 && facts.vocabulary > 0 && bytes < static_cast<double>(largest_file.count))
    facts.weight_bytes = static_cast<std::int64_t>(bytes);
  return facts;
}

}  // namespace gpuyard::sizing
