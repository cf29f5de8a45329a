#include "sizing/gguf_header.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuyard::sizing {
namespace {

// The largest vocabularies take about 15M.
constexpr Bytes longest_header = mib(128);
constexpr std::uint64_t most_keys = 1 << 16;
constexpr std::uint64_t most_tensors = 1 << 20;
constexpr std::uint64_t longest_key = 1024;
constexpr std::size_t most_numbers_kept = 1 << 20;

enum ValueType : std::uint8_t { f32 = 6, string = 8, array = 9, f64 = 12 };
constexpr std::array<int, 13> value_bytes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

struct TensorType {
  std::uint64_t number;
  const char* name;
  std::int64_t block;  // so many weights take so many bytes
  std::int64_t bytes;
};
constexpr auto tensor_types = std::to_array<TensorType>({
    {0, "F32", 1, 4},         {1, "F16", 1, 2},         {2, "Q4_0", 32, 18},
    {3, "Q4_1", 32, 20},      {6, "Q5_0", 32, 22},      {7, "Q5_1", 32, 24},
    {8, "Q8_0", 32, 34},      {10, "Q2_K", 256, 84},    {11, "Q3_K", 256, 110},
    {12, "Q4_K", 256, 144},   {13, "Q5_K", 256, 176},   {14, "Q6_K", 256, 210},
    {16, "IQ2_XXS", 256, 66}, {17, "IQ2_XS", 256, 74},  {18, "IQ3_XXS", 256, 98},
    {19, "IQ1_S", 256, 50},   {20, "IQ4_NL", 32, 18},   {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},   {23, "IQ4_XS", 256, 136}, {29, "IQ1_M", 256, 56},
    {30, "BF16", 1, 2},       {34, "TQ1_0", 256, 54},   {35, "TQ2_0", 256, 66},
    {39, "MXFP4", 32, 17},
});

Failure damaged(std::string_view what) {
  return invalid("its header is damaged: {}", what);
}

// Reads forwards, in pieces that grow, and never reads what it only skips.
class Cursor {
 public:
  Cursor(Repository& repository, const std::string& file)
      : repository_(repository), file_(file), size_(repository.files.at(file)) {}

  std::int64_t place() const { return place_; }
  std::int64_t size() const { return size_; }

  Status skip(std::uint64_t count) {
    if (count > static_cast<std::uint64_t>(size_ - place_))
      return invalid("it ends within its header: it is cut short or damaged");
    place_ += static_cast<std::int64_t>(count);
    if (place_ > longest_header.count) return damaged(text("it is longer than {}", longest_header));
    return {};
  }

  // Good until the next call.
  Result<std::string_view> take(std::uint64_t count) {
    const std::int64_t from = place_;
    TRY(skip(count));
    if (count == 0) return std::string_view();
    if (place_ > start_ + std::ssize(piece_)) {
      const auto wanted = std::clamp(4 * std::ssize(piece_), std::int64_t{64} << 10, mib(4).count);
      piece_ = TRY(repository_.read(file_, from, std::min(wanted, size_ - from)));
      start_ = from;
    }
    return std::string_view(piece_).substr(from - start_, count);
  }

  Result<std::uint64_t> number(int bytes) {
    const std::string_view digits = TRY(take(bytes));
    std::uint64_t value = 0;
    for (int i = bytes - 1; i >= 0; --i) value = value << 8 | static_cast<unsigned char>(digits[i]);
    return value;
  }

  Result<std::string> word() {
    const std::uint64_t length = TRY(number(8));
    if (length > longest_key) return damaged(text("a name has {} bytes", length));
    return std::string(TRY(take(length)));
  }

 private:
  Repository& repository_;
  const std::string& file_;
  std::int64_t size_;
  std::int64_t place_ = 0;
  std::int64_t start_ = 0;  // of the piece
  std::string piece_;
};

Status read_value(Cursor& cursor, const std::string& key, GgufHeader& header, std::size_t& kept) {
  std::uint64_t type = TRY(cursor.number(4));
  std::uint64_t count = 1;
  if (type == string && key == "general.architecture") {
    header.architecture = TRY(cursor.word());
    return {};
  }
  if (type == array) {
    type = TRY(cursor.number(4));
    count = TRY(cursor.number(8));
  }
  if (type == array || type >= value_bytes.size())
    return damaged(text("{} has the unknown type {}", quoted(key), type));
  if (count > most_words) return damaged(text("{} has {} items", quoted(key), count));
  if (key == "tokenizer.ggml.tokens") header.vocabulary = static_cast<std::int64_t>(count);
  if (type == string) {
    for (; count > 0; --count) TRY(cursor.skip(TRY(cursor.number(8))));
    return {};
  }
  if (type == f32 || type == f64 || count == 0 || count > most_layers || kept > most_numbers_kept)
    return cursor.skip(count * value_bytes.at(type));
  kept += count;
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t& one : numbers)
    one = static_cast<std::int64_t>(TRY(cursor.number(value_bytes.at(type))));
  header.numbers[key] = std::move(numbers);
  return {};
}

// Gives where it ends, counted from the start of the data.
Result<std::int64_t> read_tensor(Cursor& cursor, GgufHeader& header) {
  const std::string name = TRY(cursor.word());
  const std::uint64_t dimensions = TRY(cursor.number(4));
  if (dimensions > 4) return damaged(text("{} has {} dimensions", quoted(name), dimensions));
  std::int64_t weights = 1;
  for (std::uint64_t i = 0; i < dimensions; ++i) {
    const std::uint64_t length = TRY(cursor.number(8));
    if (__builtin_mul_overflow(weights, length, &weights) || weights > largest_file.count / 8)
      return damaged(text("{} is larger than any model", quoted(name)));
  }
  const std::uint64_t number = TRY(cursor.number(4));
  const std::uint64_t offset = TRY(cursor.number(8));
  if (offset > static_cast<std::uint64_t>(largest_file.count))
    return damaged(text("{} lies beyond any file", quoted(name)));
  const auto* type = std::ranges::find(tensor_types, number, &TensorType::number);
  if (type == tensor_types.end()) return static_cast<std::int64_t>(offset);
  const std::int64_t bytes = weights / type->block * type->bytes;
  std::int64_t& sum = header.bytes_by_type[type->name];
  sum = std::min(sum + bytes, largest_file.count);
  return static_cast<std::int64_t>(offset) + bytes;
}

}  // namespace

Result<GgufHeader> read_gguf_header(Repository& repository, const std::string& file) {
  Cursor cursor(repository, file);
  if (cursor.size() == 0) return invalid("it is empty");
  const std::string start(TRY(cursor.take(std::min<std::int64_t>(cursor.size(), 8))));
  if (!start.starts_with("GGUF")) return not_a_model(start, "GGUF");
  const std::uint64_t tensors = TRY(cursor.number(8));
  const std::uint64_t keys = TRY(cursor.number(8));
  if ((start[4] != 2 && start[4] != 3) || start.substr(5) != std::string(3, '\0'))
    return invalid("only versions 2 and 3 of GGUF are known, for little-endian machines");
  if (keys > most_keys || tensors > most_tensors)
    return damaged(text("it counts {} keys and {} tensors", keys, tensors));

  GgufHeader header;
  std::size_t kept = 0;
  for (std::uint64_t i = 0; i < keys; ++i)
    TRY(read_value(cursor, TRY(cursor.word()), header, kept));
  std::int64_t data_bytes = 0;
  for (std::uint64_t i = 0; i < tensors; ++i) {
    const std::int64_t end = TRY(read_tensor(cursor, header));
    data_bytes = std::max(data_bytes, end);
  }
  if (tensors == 0) return header;
  const auto given = header.numbers.find("general.alignment");
  const std::int64_t step = given == header.numbers.end() ? 32 : given->second.front();
  if (step < 1 || step > mib(1).count) return damaged(text("its alignment is {}", step));
  const std::int64_t whole = (cursor.place() + step - 1) / step * step + data_bytes;
  if (whole <= cursor.size()) return header;
  return invalid("it is cut short: it has {} bytes of {}; download it again", cursor.size(), whole);
}

}  // namespace gpuyard::sizing
