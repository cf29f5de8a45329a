#include "sizing/transformers.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "codec/encoding.h"
#include "codec/json.h"
#include "sizing/model_config.h"

namespace gpuyard::sizing {
namespace {

using codec::Value;

constexpr Bytes longest_json = mib(32);
constexpr const char* index_file = "model.safetensors.index.json";
constexpr const char* sentences_file = "sentence_bert_config.json";

// Python writes these, which JSON lacks. No text that is looked at here could hold them.
std::string without_infinities(const std::string& json) {
  std::string plain;
  for (std::string_view rest = json; !rest.empty();) {
    std::size_t length = 0;
    for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
      if (rest.starts_with(word)) length = word.size();
    }
    plain += length > 0 ? "null" : rest.substr(0, 1);
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return plain;
}

Result<Value> json_in(Repository& repository, const std::string& file) {
  const std::int64_t size = repository.files.at(file);
  if (size == 0) return invalid("it is empty");
  if (size > longest_json.count) return invalid("it is longer than {}", longest_json);
  const std::string json = TRY(codec::decode_text(TRY(repository.read(file, 0, size))));
  if (json.starts_with("version ") || json.starts_with('<')) return not_a_model(json, "JSON");
  return codec::parse_json(without_infinities(json));
}

// The engines take the first of these kinds that there is. Mistral's repositories have it all a
// second time, as "consolidated".
std::set<std::string> weight_files(const Repository& repository) {
  for (const auto& [start, ending] :
       {std::pair{"model", ".safetensors"}, {"", ".safetensors"}, {"pytorch_model", ".bin"}}) {
    std::set<std::string> found;
    for (const auto& [file, _] : repository.files) {
      if (file.starts_with(start) && file.ends_with(ending) && file.find('/') == std::string::npos)
        found.insert(file);
    }
    if (!found.empty()) return found;
  }
  return {};
}

Result<std::set<std::string>> files_in_index(const Repository& repository, const Value& index) {
  const Value* map = index.find("weight_map");
  if (map == nullptr || map->items.empty()) return invalid("it has no weight_map");
  std::set<std::string> files;
  for (const Value& tensor : map->items) {
    if (!repository.files.contains(tensor.scalar))
      return invalid("it names {}, which is missing", quoted(tensor.scalar));
    files.insert(tensor.scalar);
  }
  return files;
}

// The bytes of its tensors in 32 bits. It fails if the file ends before they all do.
Result<std::int64_t> wide_bytes_in(Repository& repository, const std::string& file) {
  const std::int64_t size = repository.files.at(file);
  if (size < 10) return invalid("it is cut short; download it again");
  const std::string start = TRY(repository.read(file, 0, 10));
  std::uint64_t claimed = 0;
  for (int i = 7; i >= 0; --i) claimed = claimed << 8 | static_cast<unsigned char>(start[i]);
  if (start[8] != '{' || claimed < 2 || claimed > static_cast<std::uint64_t>(longest_json.count))
    return not_a_model(start, "safetensors");
  const auto length = static_cast<std::int64_t>(claimed);
  if (8 + length > size) return invalid("it is cut short; download it again");
  const Value header = TRY(codec::parse_json(TRY(repository.read(file, 8, length))));
  std::int64_t wide = 0;
  std::int64_t whole = 0;
  for (const Value& tensor : header.items) {
    const Value* offsets = tensor.find("data_offsets");
    const Value* type = tensor.find("dtype");
    if (offsets == nullptr || type == nullptr || offsets->items.size() != 2) continue;
    const auto bound = [&](std::size_t which, std::int64_t least) {
      return in_field("data_offsets",
                      parse_integer(offsets->items[which].scalar, least, largest_file.count));
    };
    const std::int64_t from = TRY(bound(0, 0));
    const std::int64_t to = TRY(bound(1, from));
    whole = std::max(whole, 8 + length + to);
    if (type->scalar == "F32") wide = std::min(wide + to - from, size);
  }
  if (whole <= size) return wide;
  return invalid("it is cut short: it has {} bytes of {}; download it again", size, whole);
}

// What is stored in 32 bits is loaded in 16. On a hub, the first file speaks for the others.
Result<std::int64_t> loaded_bytes(Repository& repository, const std::set<std::string>& files,
                                  const Facts& facts) {
  double wide_share = facts.precision == "float32" ? 1 : 0;
  std::int64_t total = 0;
  for (const std::string& file : files) {
    const auto size = static_cast<double>(repository.files.at(file));
    if (file.ends_with(".safetensors") && (!repository.remote || file == *files.begin())) {
      wide_share = static_cast<double>(TRY(in_file(file, wide_bytes_in(repository, file)))) / size;
    } else if (size < 1024) {
      return in_file(file, Result<std::int64_t>(invalid("it is too short to hold any weights")));
    }
    total += static_cast<std::int64_t>(size * (1 - wide_share / 2));
  }
  return total;
}

Status add_weights(Repository& repository, Facts& facts) {
  const bool indexed = repository.files.contains(index_file);
  const Value index = indexed ? TRY(in_file(index_file, json_in(repository, index_file))) : Value();
  if (has_weights(repository)) {
    const auto files = indexed ? TRY(in_file(index_file, files_in_index(repository, index)))
                               : weight_files(repository);
    facts.weight_bytes = TRY(loaded_bytes(repository, files, facts));
    return {};
  }
  facts.weights_absent = true;
  const Value* about = index.find("metadata");
  if (const Value* size = about == nullptr ? nullptr : about->find("total_size")) {
    const auto bytes = TRY(in_file(
        index_file, in_field("total_size", parse_integer(size->scalar, 1, largest_file.count))));
    facts.weight_bytes = facts.precision == "float32" ? bytes / 2 : bytes;
  }
  if (facts.weight_bytes > 0) return {};
  return invalid("it has no weights, and its config.json does not say how large they are");
}

// vLLM refuses a longer one.
Status shorten_context(Repository& repository, Facts& facts) {
  const Value config = TRY(json_in(repository, sentences_file));
  const Value* length = config.find("max_seq_length");
  if (length == nullptr || length->kind == Value::Kind::null) return {};
  const auto most = TRY(in_field(length->key, parse_integer(length->scalar, 1, longest_context)));
  facts.context = std::min(most, facts.context.value_or(most));
  return {};
}

}  // namespace

bool has_weights(const Repository& repository) {
  return !weight_files(repository).empty();
}

Result<Facts> transformers_facts(Repository& repository) {
  Facts facts =
      TRY(in_file("config.json", json_in(repository, "config.json").and_then(facts_in_config)));
  TRY(add_weights(repository, facts));
  // Sentence Transformers describes its pooling there.
  facts.names_pooling = repository.files.contains("modules.json");
  facts.embeddings = facts.embeddings || facts.names_pooling;
  if (repository.files.contains(sentences_file))
    TRY(in_file(sentences_file, shorten_context(repository, facts)));
  return facts;
}

}  // namespace gpuyard::sizing
