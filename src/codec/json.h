// JSON to and from any type that has a description.
#pragma once

#include <string>
#include <string_view>

#include "codec/containers.h"
#include "codec/json_writer.h"
#include "codec/value.h"

namespace gpuyard::codec {

Result<Value> parse_json(std::string_view json);

// The same JSON, laid out for people.
std::string indented(std::string_view json);

template <class T>
std::string to_json(const T& object) {
  JsonWriter out;
  describe(Tag<T>{}).write(&object, out);
  return out.take();
}

template <class T>
Result<T> from_value(const Value& value, Reading reading) {
  T object{};
  TRY(describe(Tag<T>{}).read(value, &object, reading));
  return object;
}

template <class T>
Result<T> from_json(std::string_view json, Reading reading = Reading::lenient) {
  return from_value<T>(TRY(parse_json(json)), reading);
}

}  // namespace gpuyard::codec
