#include "codec/containers.h"

#include <set>

#include "base/text.h"

namespace gpuyard::codec {

Failure wrong_shape(const Value& value, std::string_view wanted) {
  constexpr std::array shapes = {"nothing", "", "a list", "a map"};
  return invalid("expected {}, not {}", wanted,
                 value.kind == Value::Kind::scalar ? quoted(value.scalar)
                                                   : shapes[static_cast<int>(value.kind)]);
}

void nested_schema(const Type& type, JsonWriter& out, NamedTypes& named) {
  type.schema(out.open('{'), named);
  out.close('}');
}

Status refuse_repeated_keys(const Value& map) {
  std::set<std::string_view> seen;
  for (const Value& item : map.items) {
    if (!seen.insert(item.key).second) return in_field(item.key, invalid("is given twice"));
  }
  return {};
}

Result<std::size_t> choose(const Value& value, std::span<const std::string_view> words) {
  if (value.kind != Value::Kind::scalar) return wrong_shape(value, "one word");
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == value.scalar) return i;
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (folded(words[i]) == folded(trimmed(value.scalar))) return i;
  }
  return invalid("{} is not one of {}{}", quoted(value.scalar), joined(words, ", "),
                 did_you_mean(value.scalar, {words.begin(), words.end()}));
}

}  // namespace gpuyard::codec
