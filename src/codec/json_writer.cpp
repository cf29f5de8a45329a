#include "codec/json_writer.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuyard::codec {
namespace {

bool needs_no_escape(char c) {
  return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

// Characters that JSON allows as they are, but that YAML takes for line ends, drops or refuses.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> unsafe_in_yaml = {{
    {"\u2028", "\\u2028"},
    {"\u2029", "\\u2029"},
    {"\ufeff", "\\ufeff"},
    {"\ufffe", "\\ufffe"},
    {"\uffff", "\\uffff"},
}};

std::string_view escape_for_start_of(std::string_view utf8) {
  for (const auto& [character, escape] : unsafe_in_yaml) {
    if (utf8.starts_with(character)) return escape;
  }
  return {};
}

void append_escaped(std::string& out, std::string_view utf8) {
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    const auto byte = static_cast<unsigned char>(utf8[i]);
    if (byte == '"' || byte == '\\') {
      out.append(1, '\\').append(1, utf8[i]);
    } else if (byte == '\n') {
      out += "\\n";
    } else if (byte < ' ' || byte == 0x7f) {
      out += text("\\u{:04x}", int{byte});
    } else if (byte == 0xc2 && static_cast<unsigned char>(utf8[i + 1]) < 0xa0) {
      out += text("\\u{:04x}", int{static_cast<unsigned char>(utf8[++i])});  // C1 controls
    } else if (const auto escape = escape_for_start_of(utf8.substr(i)); !escape.empty()) {
      out += escape;
      i += 2;
    } else {
      out += utf8[i];
    }
  }
}

}  // namespace

void JsonWriter::separate() {
  if (after_value_) out_ += ',';
  after_value_ = true;
}

JsonWriter& JsonWriter::string(std::string_view value) {
  separate();
  out_ += '"';
  if (std::ranges::all_of(value, [](char c) { return needs_no_escape(c); })) {
    out_ += value;
  } else {
    append_escaped(out_, is_utf8(value) ? std::string(value) : printable_lines(value));
  }
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
  return literal(std::to_string(value));
}

JsonWriter& JsonWriter::literal(std::string_view json) {
  separate();
  out_ += json;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  out_ += ':';
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  out_ += bracket;
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  out_ += bracket;
  after_value_ = true;
  return *this;
}

}  // namespace gpuyard::codec
