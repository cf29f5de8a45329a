#include "codec/json.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace gpuyard::codec {
namespace {

// Receives nlohmann's SAX events.
class TreeBuilder {
 public:
  using Json = nlohmann::json;

  bool null() { return add(Value::Kind::null); }
  bool boolean(bool value) { return add(Value::Kind::scalar, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) {
    return add(Value::Kind::scalar, std::to_string(value));
  }
  bool number_unsigned(std::uint64_t value) {
    return add(Value::Kind::scalar, std::to_string(value));
  }
  bool number_float(double /*value*/, const std::string& written) {
    return add(Value::Kind::scalar, written);
  }
  bool string(std::string& value) { return add(Value::Kind::scalar, value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Value::Kind::map); }
  bool start_array(std::size_t /*size*/) { return open(Value::Kind::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& name) {
    key_ = name;
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception&) {
    return refuse(text("this is not JSON: it goes wrong at byte {}", position));
  }

  Result<Value> take() {
    if (!problem_.empty()) return invalid("{}", problem_);
    return std::move(top_.items.front());
  }

 private:
  bool add(Value::Kind kind, std::string scalar = {}) {
    if (++count_ > max_values) return refuse(text("there are more than {} values", max_values));
    Value& added = open_.back()->items.emplace_back();
    added.kind = kind;
    added.key.swap(key_);
    added.scalar = std::move(scalar);
    return true;
  }
  bool open(Value::Kind kind) {
    if (open_.size() > max_depth) return refuse(text("it is nested more than {} deep", max_depth));
    if (!add(kind)) return false;
    std::vector<Value>& siblings = open_.back()->items;
    // The records of a list are mostly alike.
    if (siblings.size() > 1)
      siblings.back().items.reserve(std::min<std::size_t>(siblings.end()[-2].items.size(), 32));
    open_.push_back(&siblings.back());
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }
  bool refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  Value top_;
  std::vector<Value*> open_ = {&top_};
  std::string key_;
  std::string problem_;
  std::size_t count_ = 0;
};

}  // namespace

Result<Value> parse_json(std::string_view json) {
  TreeBuilder builder;
  nlohmann::json::sax_parse(json.begin(), json.end(), &builder);
  return builder.take();
}

std::string indented(std::string_view json) {
  std::string out;
  std::size_t depth = 0;
  bool in_string = false;
  const auto new_line = [&] { out.append(1, '\n').append(2 * depth, ' '); };
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    const char next = i + 1 < json.size() ? json[i + 1] : ' ';
    if (in_string) {
      out += c;
      if (c == '\\') out += json[++i];
      in_string = c != '"';
    } else if ((c == '[' && next == ']') || (c == '{' && next == '}')) {
      out.append(1, c).append(1, json[++i]);
    } else if (c == ']' || c == '}') {
      --depth;
      new_line();
      out += c;
    } else {
      out += c;
      in_string = c == '"';
      if (c == '[' || c == '{') ++depth;
      if (c == '[' || c == '{' || c == ',') new_line();
      if (c == ':') out += ' ';
    }
  }
  return out + '\n';
}

}  // namespace gpuyard::codec
