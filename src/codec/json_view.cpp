#include "codec/json_view.h"

#include <algorithm>
#include <charconv>

#include "codec/json.h"

namespace gpuyard::codec {
namespace {

constexpr int deepest = 128;

bool is_space(char c) {
  return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

// Each step moves past what it names, or gives false.
struct Checker {
  std::string_view json;
  std::size_t at = 0;

  char next() const { return at < json.size() ? json[at] : '\0'; }
  bool take(char wanted) {
    if (next() != wanted) return false;
    ++at;
    return true;
  }
  void spaces() {
    while (is_space(next())) ++at;
  }
  bool word(std::string_view wanted) {
    if (!json.substr(at).starts_with(wanted)) return false;
    at += wanted.size();
    return true;
  }
  bool digits() {
    const std::size_t from = at;
    while (is_digit(next())) ++at;
    return at > from;
  }

  bool number() {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }

  bool escape() {
    const bool by_number = take('u');
    const std::string_view allowed = by_number ? "0123456789abcdefABCDEF" : R"("\/bfnrt)";
    for (int left = by_number ? 4 : 1; left > 0; --left, ++at) {
      if (allowed.find(next()) == std::string_view::npos) return false;
    }
    return true;
  }

  bool string() {
    if (!take('"')) return false;
    while (true) {
      const auto is_special = [](unsigned char c) { return c == '"' || c == '\\' || c < ' '; };
      at = std::find_if(json.begin() + at, json.end(), is_special) - json.begin();
      if (take('"')) return true;
      if (!take('\\') || !escape()) return false;
    }
  }

  bool members(char closing, int depth) {
    spaces();
    if (take(closing)) return true;
    do {
      if (closing == '}') {
        spaces();
        if (!string()) return false;
        spaces();
        if (!take(':')) return false;
      }
      if (!value(depth + 1)) return false;
    } while (take(','));
    return take(closing);
  }

  // With the spaces around it.
  bool value(int depth) {
    spaces();
    const bool whole = take('{')       ? depth < deepest && members('}', depth)
                       : take('[')     ? depth < deepest && members(']', depth)
                       : next() == '"' ? string()
                                       : word("null") || word("true") || word("false") || number();
    spaces();
    return whole;
  }
};

// The rest trusts its text to have been checked.

std::size_t end_of_string(std::string_view json, std::size_t at) {
  while (true) {
    at = json.find('"', at + 1);
    const std::size_t backslashes = at - 1 - json.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at + 1;
  }
}

// Takes the next key or value from the front of the inside of an object or an array.
std::string_view take_value(std::string_view& rest) {
  while (!rest.empty() && (is_space(rest[0]) || rest[0] == ',' || rest[0] == ':'))
    rest.remove_prefix(1);
  std::size_t at = 0;
  for (int depth = 0; at < rest.size();) {
    const char c = rest[at];
    if (depth == 0 && (is_space(c) || c == ',' || c == ':')) break;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    at = c == '"' ? end_of_string(rest, at) : at + 1;
  }
  const std::string_view value = rest.substr(0, at);
  rest.remove_prefix(at);
  return value;
}

std::string_view inside(std::string_view json) {
  return json.substr(1, json.size() - 2);
}

std::string decoded(std::string_view escaped) {
  if (escaped.find('\\') == std::string_view::npos) return std::string(escaped);
  const auto value = parse_json(text("\"{}\"", escaped));
  return value ? value->scalar : std::string(escaped);  // half a surrogate pair, or no UTF-8
}

bool is_named(const JsonObject::Member& member, std::string_view key) {
  return member.key == key ||
         (member.key.size() > key.size() && member.key.find('\\') != std::string_view::npos &&
          decoded(member.key) == key);
}

}  // namespace

Result<JsonView> JsonView::of(std::string_view json) {
  Checker checker{json};
  if (!checker.value(0) || checker.at < json.size())
    return invalid("this is not JSON: it goes wrong at byte {}", checker.at + 1);
  while (is_space(json.front())) json.remove_prefix(1);
  while (is_space(json.back())) json.remove_suffix(1);
  return JsonView(json);
}

bool JsonView::is_blank() const {
  if (is_object() || is_array()) return std::ranges::all_of(inside(text_), is_space);
  return is_null() || is_false() || text_ == "\"\"";
}

std::optional<std::int64_t> JsonView::integer() const {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text_.begin(), text_.end(), number);
  return error == std::errc() && end == text_.end() ? std::optional(number) : std::nullopt;
}

std::string_view JsonView::escaped() const {
  return is_string() ? inside(text_) : std::string_view();
}

std::string JsonView::string() const {
  return decoded(escaped());
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> items;
  std::string_view rest = is_array() ? inside(text_) : "";
  for (auto item = take_value(rest); !item.empty(); item = take_value(rest))
    items.push_back(JsonView(item));
  return items;
}

JsonObject::JsonObject(JsonView value) {
  if (!value.is_object()) return;
  members_.reserve(8);
  std::string_view rest = inside(value.text());
  for (auto key = take_value(rest); !key.empty(); key = take_value(rest))
    members_.push_back({inside(key), JsonView(take_value(rest))});
}

JsonView JsonObject::operator[](std::string_view key) const {
  const auto found = std::find_if(members_.rbegin(), members_.rend(),
                                  [&](const Member& member) { return is_named(member, key); });
  return found == members_.rend() ? JsonView() : found->value;
}

std::string JsonObject::with(const std::vector<Change>& changes) const {
  std::string out = "{";
  const auto add = [&](std::string_view key, std::string_view json) {
    out.append(out.size() > 1 ? ",\"" : "\"").append(key).append("\":").append(json);
  };
  for (const Member& member : members_) {
    const auto changes_it = [&](const Change& change) { return is_named(member, change.key); };
    if (std::ranges::none_of(changes, changes_it)) add(member.key, member.value.text());
  }
  for (const auto& [key, json] : changes) {
    if (!json.empty()) add(key, json);
  }
  return out += '}';
}

std::string json_string(std::string_view plain) {
  return JsonWriter().string(plain).take();
}

}  // namespace gpuyard::codec
