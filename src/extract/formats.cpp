#include "extract/formats.h"

#include "base/text.h"
#include "codec/encoding.h"
#include "extract/cutter.h"

namespace gpuyard::extract {
namespace {

Result<Extraction> read_text(std::string_view utf8) {
  Cutter cutter;
  TRY(cutter.paragraph(utf8));
  return Extraction{TRY(cutter.finish())};
}

Result<Extraction> read_by_kind(std::string_view name, std::string_view bytes) {
  const std::string ending = folded(split(name, '.').back());
  if (bytes.empty()) return invalid("it is empty");
  if (bytes.starts_with("%PDF-") || ending == "pdf") return read_pdf(bytes);
  if (bytes.starts_with("\xd0\xcf\x11\xe0")) {
    return invalid(
        "it is encrypted, or in an old format of Office; save it as .docx without a "
        "password");
  }
  if (bytes.starts_with("PK\3\4") || ending == "docx") return read_word(bytes);
  if (bytes.starts_with("{\\rtf")) return invalid("it is RTF; save it as .docx");

  const auto utf8 = codec::decode_text(bytes);
  if (!utf8) return invalid("it is neither PDF nor Word, nor text in UTF-8, UTF-16 or GB18030");
  if (ending == "md" || ending == "markdown") return read_markdown(*utf8);
  const std::string start = folded(split(trimmed(*utf8).substr(0, 14), '>').front());
  const bool html = ending == "html" || ending == "htm" || ending == "xhtml" ||
                    start.starts_with("<!doctype html") || start.starts_with("<html");
  return html ? read_html(*utf8) : read_text(*utf8);
}

}  // namespace

Result<Extraction> read_document(std::string_view name, std::string_view bytes) {
  Extraction extraction = TRY(read_by_kind(name, bytes));
  if (extraction.passages.empty()) return invalid("it has no text");
  return extraction;
}

}  // namespace gpuyard::extract
