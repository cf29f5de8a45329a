// Looks into JSON where it lies, for those who pass on most of it untouched and so need each
// value's own text. Nothing is copied, and the text must outlast its views.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpuyard::codec {

// One well-formed value. The default one stands for what is missing, and counts as null.
class JsonView {
 public:
  // Checks all of it. It may be nested 128 deep.
  static Result<JsonView> of(std::string_view json);
  JsonView() = default;

  std::string_view text() const { return text_; }
  bool is_null() const { return text_.empty() || text_[0] == 'n'; }
  bool is_object() const { return text_.starts_with('{'); }
  bool is_array() const { return text_.starts_with('['); }
  bool is_string() const { return text_.starts_with('"'); }
  bool is_true() const { return text_.starts_with('t'); }
  bool is_false() const { return text_.starts_with('f'); }
  // Null, false, "", [] or {}.
  bool is_blank() const;

  std::optional<std::int64_t> integer() const;
  std::string_view escaped() const;     // what stands between a string's quotes; else nothing
  std::string string() const;           // the same, decoded
  std::vector<JsonView> items() const;  // of an array; else none

 private:
  friend class JsonObject;
  explicit JsonView(std::string_view text) : text_(text) {}

  std::string_view text_;
};

class JsonObject {
 public:
  struct Member {
    std::string_view key;  // still escaped
    JsonView value;
  };
  struct Change {
    std::string_view key;
    std::string json;  // empty to take the member out
  };

  // Of anything but an object, it has no members.
  explicit JsonObject(JsonView value = {});

  // Of several, the last.
  JsonView operator[](std::string_view key) const;
  const std::vector<Member>& members() const { return members_; }
  std::string with(const std::vector<Change>& changes) const;

 private:
  std::vector<Member> members_;
};

std::string json_string(std::string_view plain);  // with its quotes

}  // namespace gpuyard::codec
