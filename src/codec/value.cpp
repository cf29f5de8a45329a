#include "codec/value.h"

#include <algorithm>

namespace gpuyard::codec {

const Value* Value::find(std::string_view name) const {
  if (kind != Kind::map) return nullptr;
  const auto found = std::ranges::find(items, name, &Value::key);
  return found == items.end() ? nullptr : &*found;
}

Value& Value::member(std::string_view name) {
  kind = Kind::map;
  const auto found = std::ranges::find(items, name, &Value::key);
  return found != items.end() ? *found : items.emplace_back(Value{.key = std::string(name)});
}

void Value::set(std::string_view name, Value item) {
  item.key = name;
  member(name) = std::move(item);
}

void Value::append(Value item) {
  kind = Kind::list;
  items.push_back(std::move(item));
}

}  // namespace gpuyard::codec
