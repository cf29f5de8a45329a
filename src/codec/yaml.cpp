#include "codec/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/text.h"
#include "codec/json_writer.h"

namespace gpuyard::codec {
namespace {

constexpr std::size_t max_expanded_bytes = 64 << 20;

bool means_null(std::string_view plain) {
  return plain.empty() || plain == "~" || plain == "null" || plain == "Null" || plain == "NULL";
}

Failure at_line(int line, Failure failure) {
  failure.value().line = line;
  return failure;
}

// Pulls libyaml's events, and counts what it builds, so that aliases cannot blow it up.
class Parser {
 public:
  explicit Parser(std::string_view utf8) : source_(utf8) {
    INVARIANT(yaml_parser_initialize(&parser_) != 0);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(utf8.data()),
                                 utf8.size());
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<std::vector<Value>> documents() {
    std::vector<Value> all;
    while (TRY(next()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      TRY(next());
      all.push_back(TRY(value(0)));
    }
    return all;
  }

 private:
  Result<yaml_event_type_t> next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    const auto lines = split(source_, '\n');
    std::size_t index = std::min(parser_.problem_mark.line, lines.size() - 1);
    if (parser_.error == YAML_READER_ERROR) {
      index = std::ranges::count(source_.substr(0, parser_.problem_offset), '\n');
    } else if (parser_.context != nullptr &&
               std::string_view(parser_.context).ends_with("simple key")) {
      index = std::min(parser_.context_mark.line, index);
    }
    return at_line(static_cast<int>(index) + 1,
                   invalid("this is not YAML: {}{}", parser_.problem, advice(lines[index])));
  }

  static std::string_view advice(std::string_view line) {
    if (line.find('\t') != std::string_view::npos) return "; indent with spaces, not tabs";
    if (line.starts_with("```")) return "; remove the lines of ```";
    if (line.find("\u00a0") != std::string_view::npos) return "; it has a no-break space";
    if (line.find("：") != std::string_view::npos) return "; follow a key with \": \", not \"：\"";
    return std::ranges::count(line, ':') > 1 ? "; put a value with \": \" in it in quotes" : "";
  }

  // The value that begins with the current event.
  Result<Value> value(int depth) {
    Value built{.line = static_cast<int>(event_.start_mark.line) + 1};
    const std::string anchor = anchor_name();
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto found = anchors_.find(anchor);
      if (found == anchors_.end()) {
        return at_line(built.line, invalid("no anchor {} comes before this", quoted(anchor)));
      }
      TRY(spend_on_copy(found->second, depth));
      return found->second;
    }
    if (event_.type == YAML_SCALAR_EVENT) {
      const auto& scalar = event_.data.scalar;
      built.scalar.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
      const bool null = scalar.style == YAML_PLAIN_SCALAR_STYLE && means_null(built.scalar);
      built.kind = null ? Value::Kind::null : Value::Kind::scalar;
    }
    TRY(spend(built, depth));
    if (event_.type == YAML_SEQUENCE_START_EVENT) {
      built.kind = Value::Kind::list;
      while (TRY(next()) != YAML_SEQUENCE_END_EVENT) built.items.push_back(TRY(value(depth + 1)));
    } else if (event_.type == YAML_MAPPING_START_EVENT) {
      TRY(read_members(built, depth + 1));
    }
    if (!anchor.empty()) {
      TRY(spend_on_copy(built, depth));
      anchors_[anchor] = built;
    }
    return built;
  }

  Status read_members(Value& map, int depth) {
    map.kind = Value::Kind::map;
    std::vector<Value> merged;
    while (TRY(next()) != YAML_MAPPING_END_EVENT) {
      Value key = TRY(value(depth));
      if (key.kind == Value::Kind::list || key.kind == Value::Kind::map) {
        return at_line(key.line, invalid("a key must be one word, not a list or a map"));
      }
      TRY(next());
      Value item = TRY(value(depth));
      if (key.scalar == "<<" && item.kind != Value::Kind::scalar) {
        if (item.kind == Value::Kind::map)
          merged.push_back(std::move(item));
        else
          merged.insert(merged.end(), item.items.begin(), item.items.end());
        continue;
      }
      item.key = std::move(key.scalar);
      item.line = key.line;
      map.items.push_back(std::move(item));
    }
    if (!merged.empty()) merge(std::move(merged), map);
    return {};
  }

  // A map's own keys win over those that "<<" brings, and earlier ones over later.
  static void merge(std::vector<Value> sources, Value& map) {
    std::set<std::string> keys;
    for (const Value& item : map.items) keys.insert(item.key);
    for (Value& source : sources) {
      for (Value& item : source.items) {
        if (keys.insert(item.key).second) map.items.push_back(std::move(item));
      }
    }
  }

  std::string anchor_name() const {
    const yaml_char_t* name = event_.type == YAML_ALIAS_EVENT    ? event_.data.alias.anchor
                              : event_.type == YAML_SCALAR_EVENT ? event_.data.scalar.anchor
                              : event_.type == YAML_SEQUENCE_START_EVENT
                                  ? event_.data.sequence_start.anchor
                                  : event_.data.mapping_start.anchor;
    return name == nullptr ? "" : reinterpret_cast<const char*>(name);
  }

  Status spend(const Value& one, int depth) {
    const int line = static_cast<int>(event_.start_mark.line) + 1;
    bytes_ += one.key.size() + one.scalar.size();
    if (depth > max_depth)
      return at_line(line, invalid("it is nested more than {} deep", max_depth));
    if (++values_ > max_values || bytes_ > max_expanded_bytes) {
      return at_line(line, invalid("with its aliases expanded, the file has more than {} values or "
                                   "64M of text",
                                   max_values));
    }
    return {};
  }

  Status spend_on_copy(const Value& tree, int depth) {
    TRY(spend(tree, depth));
    for (const Value& item : tree.items) TRY(spend_on_copy(item, depth + 1));
    return {};
  }

  std::string_view source_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Value> anchors_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

// JSON writes a character beyond U+FFFF as two escapes, which libyaml refuses.
std::string with_surrogates_joined(std::string_view utf8) {
  const auto unit = [&](std::size_t at) {
    unsigned code = 0;
    if (at + 6 <= utf8.size() && utf8.substr(at, 2) == "\\u") {
      std::from_chars(utf8.data() + at + 2, utf8.data() + at + 6, code, 16);
    }
    return code;
  };
  std::string out;
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    if (unit(i) >> 10 == 0xd800 >> 10 && unit(i + 6) >> 10 == 0xdc00 >> 10) {
      out += text("\\U{:08x}", 0x10000 + ((unit(i) & 0x3ff) << 10) + (unit(i + 6) & 0x3ff));
      i += 11;
    } else {
      out += utf8[i];
    }
  }
  return out;
}

std::string scalar_text(const std::string& scalar) {
  const std::string in_quotes = JsonWriter().string(scalar).take();
  const bool needs_escapes = in_quotes.size() != scalar.size() + 2 || printable(scalar) != scalar;
  const bool plain = !needs_escapes && !means_null(scalar) && trimmed(scalar) == scalar &&
                     scalar != "<<" && scalar.front() != '-' &&
                     scalar.find_first_of(":#,[]{}&*!|>'%@`?") == std::string::npos;
  return plain ? scalar : in_quotes;
}

std::string flow_text(const Value& value) {
  if (value.kind == Value::Kind::null) return "null";
  if (value.kind == Value::Kind::scalar) return scalar_text(value.scalar);
  const bool map = value.kind == Value::Kind::map;
  std::vector<std::string> items;
  items.reserve(value.items.size());
  for (const Value& item : value.items) {
    items.push_back((map ? scalar_text(item.key) + ": " : "") + flow_text(item));
  }
  return text(map ? "{{{}}}" : "[{}]", joined(items, ", "));
}

}  // namespace

Result<std::vector<Value>> parse_yaml(std::string_view utf8) {
  if (utf8.empty()) return std::vector<Value>();
  auto documents = Parser(utf8).documents();
  if (!documents && documents.error().message.find("Unicode") != std::string::npos) {
    return Parser(with_surrogates_joined(utf8)).documents();
  }
  return documents;
}

std::string to_yaml(const Value& map) {
  std::string out;
  for (const Value& item : map.items)
    out += text("{}: {}\n", scalar_text(item.key), flow_text(item));
  return out;
}

}  // namespace gpuyard::codec
