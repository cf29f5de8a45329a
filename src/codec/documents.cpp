#include "codec/documents.h"

#include <algorithm>

#include "base/text.h"
#include "codec/document_types.h"
#include "codec/encoding.h"
#include "codec/json.h"
#include "codec/yaml.h"

namespace gpuyard::codec {
namespace {

using Body = decltype(Document::body);

void note_lines(const Value& parent, const std::string& path, Origin& origin) {
  for (std::size_t i = 0; i < parent.items.size(); ++i) {
    const Value& item = parent.items[i];
    if (item.line == parent.line && item.items.empty()) continue;
    const std::string item_path = parent.kind == Value::Kind::list ? text("{}[{}]", path, i)
                                  : path.empty()                   ? item.key
                                                                   : path + "." + item.key;
    if (item.line != parent.line) origin.field_lines[item_path] = item.line;
    if (path.empty()) note_lines(item, item_path, origin);
  }
}

template <class T>
Result<Body> checked(Result<T> body) {
  if (!body) return Failure(body.error());
  TRY(check(*body));
  return *std::move(body);
}

Result<Kind> take_kind(Value& map, std::optional<Kind> assumed) {
  const auto is_kind = [](const Value& item) { return item.key == "kind"; };
  if (std::ranges::count_if(map.items, is_kind) > 1) {
    return invalid("is given twice; put a line of --- between documents");
  }
  const Value* given = map.find("kind");
  if (given == nullptr && assumed) return *assumed;
  if (given == nullptr) return invalid("is missing; use one of {}", joined(names_of(Kind{}), ", "));
  const Kind kind = TRY(parse_kind(given->scalar));
  std::erase_if(map.items, is_kind);
  return kind;
}

Result<Body> read_body(Value map, std::optional<Kind> assumed) {
  const Kind kind = TRY(in_field("kind", take_kind(map, assumed)));
  if (const Value* version = map.find("version"); version != nullptr && version->scalar != "1") {
    return in_field("version", invalid("this release reads only version 1"));
  }
  std::erase_if(map.items, [](const Value& item) { return item.key == "version"; });
  if (kind == Kind::job) return checked(from_value<JobSpec>(map, Reading::strict));
  if (kind == Kind::node) return checked(from_value<NodeSpec>(map, Reading::strict));
  if (kind == Kind::event) return checked(from_value<Event>(map, Reading::strict));
  return checked(read_setting(kind, map, Reading::strict));
}

Result<std::vector<Value>> parse_maps(std::string_view bytes) {
  if (std::cmp_greater(bytes.size(), max_file_size.count)) {
    return invalid("is larger than {}; split it", max_file_size);
  }
  std::vector<Value> maps;
  for (Value& document : TRY(parse_yaml(TRY(decode_text(bytes))))) {
    const bool list = document.kind == Value::Kind::list;
    for (Value& map : list ? std::span(document.items) : std::span(&document, 1)) {
      if (map.kind == Value::Kind::null) continue;
      if (map.kind != Value::Kind::map) {
        return Origin{.line = map.line}.locate(wrong_shape(map, "lines of \"key: value\""));
      }
      if (!map.items.empty()) maps.push_back(std::move(map));
    }
  }
  return maps;
}

}  // namespace

Origin origin_of(const std::string& file, const Value& map) {
  Origin origin{.file = file, .line = map.line};
  note_lines(map, "", origin);
  return origin;
}

Result<std::vector<Value>> parse_documents(const std::string& file, std::string_view bytes) {
  auto maps = parse_maps(bytes);
  if (!maps) maps.error().file = file;
  return maps;
}

Result<Document> read_document(const std::string& file, Value map, std::optional<Kind> assumed) {
  Origin origin = origin_of(file, map);
  Body body = TRY(origin.locate(read_body(std::move(map), assumed)));
  return Document{std::move(body), std::move(origin)};
}

Result<std::vector<Document>> read_documents(const std::string& file, std::string_view bytes) {
  std::vector<Document> documents;
  for (Value& map : TRY(parse_documents(file, bytes))) {
    documents.push_back(TRY(read_document(file, std::move(map))));
  }
  return documents;
}

}  // namespace gpuyard::codec
