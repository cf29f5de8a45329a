// Writes JSON straight into a string, with no tree in between.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuyard::codec {

class JsonWriter {
 public:
  // Control characters are escaped, so the output is safe on a terminal. Bytes that are not UTF-8
  // are spelled out as `printable` does.
  JsonWriter& string(std::string_view value);
  JsonWriter& integer(std::int64_t value);
  JsonWriter& boolean(bool value) { return literal(value ? "true" : "false"); }
  JsonWriter& null() { return literal("null"); }
  JsonWriter& literal(std::string_view json);

  JsonWriter& key(std::string_view name);
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);

  std::string take() { return std::move(out_); }

 private:
  void separate();

  std::string out_;
  bool after_value_ = false;
};

}  // namespace gpuyard::codec
