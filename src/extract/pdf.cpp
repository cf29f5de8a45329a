#include <poppler-document.h>
#include <poppler-page.h>

#include <map>
#include <memory>

#include "base/text.h"
#include "extract/cutter.h"
#include "extract/formats.h"

namespace gpuyard::extract {
namespace {

// A scanned page may still have some text: its number, or a stamp that is the same on other pages.
constexpr std::size_t least_bytes_of_a_page = 50;
constexpr std::size_t longest_stamp = 400;

std::string text_of(const poppler::document& document, int index) {
  const std::unique_ptr<poppler::page> page(document.create_page(index));
  if (!page) return {};
  // In reading order, so that columns do not mingle.
  const auto bytes = page->text({}, poppler::page::non_raw_non_physical_layout).to_utf8();
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Result<Extraction> read_pdf(std::string_view bytes) {
  const std::unique_ptr<poppler::document> document(
      poppler::document::load_from_raw_data(bytes.data(), static_cast<int>(bytes.size())));
  if (!document) return invalid("it is damaged, or not a PDF");
  if (document->is_locked()) return invalid("it is encrypted; save a copy without the password");

  // An image is a stream, and the dictionary of a stream is never compressed.
  const bool has_images = bytes.find("/Image") != std::string_view::npos &&
                          bytes.find("/Width") != std::string_view::npos;
  const int pages = document->pages();
  std::map<std::string, int> short_pages;  // by their text without digits
  Cutter cutter;
  for (int index = 0; index < pages; ++index) {
    std::string words = unwrapped(text_of(*document, index));
    cutter.page(index + 1);
    TRY(cutter.paragraph(words));
    if (words.size() > (has_images ? longest_stamp : 0)) continue;
    std::erase_if(words, [](char c) { return c >= '0' && c <= '9'; });
    ++short_pages[words];
  }
  int without_text = 0;
  for (const auto& [words, count] : short_pages) {
    if (count > 1 || words.size() < least_bytes_of_a_page) without_text += count;
  }
  if (without_text == pages) {
    return invalid(
        "it has no text to read, so it seems to be scanned; run OCR on it first, as "
        "with ocrmypdf");
  }
  Extraction extraction{TRY(cutter.finish()), pages};
  if (without_text > 0) {
    extraction.note = text("there is little or no text on {} of {} pages, which may be scanned",
                           without_text, pages);
  }
  return extraction;
}

}  // namespace gpuyard::extract
