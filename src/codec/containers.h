// Descriptions of optionals, lists, maps, enumerations and ids, made from those of their parts.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/id.h"
#include "codec/json_writer.h"
#include "codec/type.h"
#include "codec/value.h"

namespace gpuyard::codec {

// "expected `wanted`, not a list".
Failure wrong_shape(const Value& value, std::string_view wanted);
void nested_schema(const Type& type, JsonWriter& out, NamedTypes& named);
Status refuse_repeated_keys(const Value& map);
Result<std::size_t> choose(const Value& value, std::span<const std::string_view> words);

// A type that is written as one scalar. `json_type` is "string", "integer", "number" or "boolean".
template <class T>
class ScalarType final : public Type {
 public:
  using Parse = Result<T> (*)(std::string_view);
  using Print = std::string (*)(const T&);
  ScalarType(std::string_view json_type, Parse parse, Print print)
      : json_type_(json_type), parse_(parse), print_(print) {}

  Status read(const Value& value, void* object, Reading /*reading*/) const override {
    if (value.kind != Value::Kind::scalar) return wrong_shape(value, "one value");
    *static_cast<T*>(object) = TRY(parse_(value.scalar));
    return {};
  }
  void write(const void* object, JsonWriter& out) const override {
    const std::string printed = print_(*static_cast<const T*>(object));
    json_type_ == "string" ? out.string(printed) : out.literal(printed);
  }
  void schema(JsonWriter& out, NamedTypes& /*named*/) const override {
    out.key("type").string(json_type_);
  }

 private:
  std::string_view json_type_;
  Parse parse_;
  Print print_;
};

template <class T>
std::string printed(const T& object) {
  return std::string(to_text(object));
}

template <NamedEnum E>
const Type& describe(Tag<E> /*unused*/) {
  static constexpr auto words = names_of(E{});
  static const struct : Type {
    Status read(const Value& value, void* object, Reading /*reading*/) const override {
      *static_cast<E*>(object) = static_cast<E>(TRY(choose(value, words)));
      return {};
    }
    void write(const void* object, JsonWriter& out) const override {
      out.string(to_text(*static_cast<const E*>(object)));
    }
    void schema(JsonWriter& out, NamedTypes& /*named*/) const override {
      out.key("type").string("string").key("enum").open('[');
      for (const auto word : words) out.string(word);
      out.close(']');
    }
  } type{};
  return type;
}

template <class Of>
const Type& describe(Tag<Id<Of>> /*unused*/) {
  static const ScalarType<Id<Of>> type(
      "string",
      [](std::string_view input) -> Result<Id<Of>> {
        return Id<Of>{TRY(parse_integer(input, 0, INT64_MAX))};
      },
      printed<Id<Of>>);
  return type;
}

template <class T>
const Type& describe(Tag<std::optional<T>> /*unused*/) {
  static const struct : Type {
    Status read(const Value& value, void* object, Reading reading) const override {
      if (value.kind == Value::Kind::null) return {};
      auto& slot = *static_cast<std::optional<T>*>(object);
      return describe(Tag<T>{}).read(value, &slot.emplace(T{}), reading);
    }
    void write(const void* object, JsonWriter& out) const override {
      const auto& slot = *static_cast<const std::optional<T>*>(object);
      slot ? describe(Tag<T>{}).write(&*slot, out) : void(out.null());
    }
    void schema(JsonWriter& out, NamedTypes& named) const override {
      nested_schema(describe(Tag<T>{}), out.key("anyOf").open('['), named);
      out.literal(R"({"type":"null"})").close(']');
    }
    bool empty(const void* object) const override {
      return !*static_cast<const std::optional<T>*>(object);
    }
  } type{};
  return type;
}

// One value stands for a list of one.
template <class T>
const Type& describe(Tag<std::vector<T>> /*unused*/) {
  static const struct : Type {
    Status read(const Value& value, void* object, Reading reading) const override {
      if (value.kind == Value::Kind::map) return wrong_shape(value, "a list");
      const auto items = value.kind == Value::Kind::scalar ? std::span(&value, 1) : value.items;
      auto& list = *static_cast<std::vector<T>*>(object) = std::vector<T>(items.size());
      for (std::size_t i = 0; i < items.size(); ++i) {
        Status item = describe(Tag<T>{}).read(items[i], &list[i], reading);
        if (!item) return in_field(text("[{}]", i), std::move(item));
      }
      return {};
    }
    void write(const void* object, JsonWriter& out) const override {
      out.open('[');
      for (const T& item : *static_cast<const std::vector<T>*>(object)) {
        describe(Tag<T>{}).write(&item, out);
      }
      out.close(']');
    }
    void schema(JsonWriter& out, NamedTypes& named) const override {
      nested_schema(describe(Tag<T>{}), out.key("type").string("array").key("items"), named);
    }
    bool empty(const void* object) const override {
      return static_cast<const std::vector<T>*>(object)->empty();
    }
  } type{};
  return type;
}

template <class T>
const Type& describe(Tag<std::map<std::string, T>> /*unused*/) {
  using Map = std::map<std::string, T>;
  static const struct : Type {
    Status read(const Value& value, void* object, Reading reading) const override {
      if (value.kind != Value::Kind::map) return wrong_shape(value, "a map, as in {key: value}");
      TRY(refuse_repeated_keys(value));
      for (const Value& item : value.items) {
        T& slot = (*static_cast<Map*>(object))[item.key];
        TRY(in_field(item.key, describe(Tag<T>{}).read(item, &slot, reading)));
      }
      return {};
    }
    void write(const void* object, JsonWriter& out) const override {
      out.open('{');
      for (const auto& [key, item] : *static_cast<const Map*>(object)) {
        describe(Tag<T>{}).write(&item, out.key(key));
      }
      out.close('}');
    }
    void schema(JsonWriter& out, NamedTypes& named) const override {
      out.key("type").string("object").key("additionalProperties");
      nested_schema(describe(Tag<T>{}), out, named);
    }
    bool empty(const void* object) const override {
      return static_cast<const Map*>(object)->empty();
    }
  } type{};
  return type;
}

}  // namespace gpuyard::codec
