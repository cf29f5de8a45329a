#include "codec/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace gpuyard::codec {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::optional<std::string> converted(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) return std::nullopt;
  std::string out(2 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = out.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = out.size();
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  out.resize(out.size() - to_left);
  return from_left == 0 ? std::optional(std::move(out)) : std::nullopt;
}

std::optional<std::string> as_utf8(std::string_view bytes) {
  if (bytes.starts_with(std::string_view("\xff\xfe\0\0", 4))) return converted(bytes, "UTF-32LE");
  if (bytes.starts_with("\xff\xfe")) return converted(bytes, "UTF-16LE");
  if (bytes.starts_with("\xfe\xff")) return converted(bytes, "UTF-16BE");
  // Without a mark, UTF-16 shows itself by the zero half of its first, ASCII, character.
  if (bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0')) {
    return converted(bytes, bytes[0] == '\0' ? "UTF-16BE" : "UTF-16LE");
  }
  return is_utf8(bytes) ? std::optional(std::string(bytes)) : converted(bytes, "GB18030");
}

}  // namespace

Result<std::string> decode_text(std::string_view bytes) {
  const auto utf8 = as_utf8(bytes);
  if (!utf8 || utf8->find('\0') != std::string::npos) {
    return invalid("this is not text in UTF-8, UTF-16 or GB18030");
  }
  std::string out;
  out.reserve(utf8->size());
  for (std::string_view rest = *utf8; !rest.empty();) {
    // Files that were joined with `cat` have a mark at the start of each.
    if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
    const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    out += rest.substr(0, end);
    rest.remove_prefix(end);
    if (rest.empty()) break;
    out += '\n';
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
  return out;
}

}  // namespace gpuyard::codec
