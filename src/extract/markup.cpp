// HTML, and Markdown by way of it.
#include <gumbo.h>
#include <md4c-html.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "base/text.h"
#include "extract/cutter.h"
#include "extract/formats.h"

namespace gpuyard::extract {
namespace {

constexpr int max_depth = 2000;

constexpr std::array unread = {GUMBO_TAG_SCRIPT, GUMBO_TAG_STYLE,  GUMBO_TAG_NOSCRIPT,
                               GUMBO_TAG_NAV,    GUMBO_TAG_IFRAME, GUMBO_TAG_SVG,
                               GUMBO_TAG_SELECT, GUMBO_TAG_RT,     GUMBO_TAG_HEAD};
constexpr std::array blocks = {
    GUMBO_TAG_P,       GUMBO_TAG_DIV,     GUMBO_TAG_LI,     GUMBO_TAG_TR,         GUMBO_TAG_BR,
    GUMBO_TAG_PRE,     GUMBO_TAG_DT,      GUMBO_TAG_DD,     GUMBO_TAG_BLOCKQUOTE, GUMBO_TAG_HR,
    GUMBO_TAG_SECTION, GUMBO_TAG_ARTICLE, GUMBO_TAG_HEADER, GUMBO_TAG_FOOTER,     GUMBO_TAG_ASIDE,
    GUMBO_TAG_CAPTION, GUMBO_TAG_FIGURE,  GUMBO_TAG_BODY,   GUMBO_TAG_FIGCAPTION, GUMBO_TAG_MAIN,
    GUMBO_TAG_SUMMARY, GUMBO_TAG_ADDRESS, GUMBO_TAG_CENTER, GUMBO_TAG_TABLE};

class Reader {
 public:
  Status read(const GumboNode& node, int depth = 0) {
    if (depth > max_depth) return invalid("its elements are nested more than {} deep", max_depth);
    if (node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE ||
        node.type == GUMBO_NODE_CDATA) {
      line_ += node.v.text.text;
    }
    if (node.type != GUMBO_NODE_ELEMENT) return {};
    const GumboElement& element = node.v.element;
    if (std::ranges::count(unread, element.tag) > 0) return {};

    const bool is_heading =
        element.tag >= GUMBO_TAG_H1 && element.tag <= GUMBO_TAG_H6 && !in_heading_;
    const bool is_block = std::ranges::count(blocks, element.tag) > 0;
    if (is_heading || is_block) TRY(end_line());
    if ((element.tag == GUMBO_TAG_TD || element.tag == GUMBO_TAG_TH) && !trimmed(line_).empty())
      line_ += " | ";
    in_heading_ = in_heading_ || is_heading;
    verbatim_ += element.tag == GUMBO_TAG_PRE ? 1 : 0;
    for (const void* inner : std::span(element.children.data, element.children.length))
      TRY(read(*static_cast<const GumboNode*>(inner), depth + 1));
    if (is_heading) {
      in_heading_ = false;
      return cutter.heading(element.tag - GUMBO_TAG_H1 + 1, std::exchange(line_, {}));
    }
    if (is_block) TRY(end_line());
    verbatim_ -= element.tag == GUMBO_TAG_PRE ? 1 : 0;
    return {};
  }

  Cutter cutter;

 private:
  Status end_line() {
    line_ += '\n';
    if (in_heading_) return {};
    const std::string line = std::exchange(line_, {});
    return cutter.paragraph(verbatim_ > 0 ? line : unwrapped(line));
  }

  std::string line_;
  bool in_heading_ = false;
  int verbatim_ = 0;
};

// Its closing line would make a heading of it, so it is fenced as code.
std::string with_front_matter_fenced(std::string_view markdown) {
  std::string out(markdown);
  const std::size_t end = out.find("\n---\n");
  if (out.starts_with("---\n") && end < out.find("\n\n"))
    out.replace(end + 1, 3, "```").replace(0, 3, "```");
  return out;
}

}  // namespace

Result<Extraction> read_html(std::string_view utf8) {
  GumboOptions options = kGumboDefaultOptions;
  options.max_errors = 0;
  options.allocator = [](void* /*unused*/, std::size_t size) { return operator new(size); };
  options.deallocator = [](void* /*unused*/, void* memory) { operator delete(memory); };
  // The tree lasts until the program ends: freeing it would recurse without a bound.
  const GumboOutput* tree = gumbo_parse_with_options(&options, utf8.data(), utf8.size());
  Reader reader;
  TRY(reader.read(*tree->root));
  return Extraction{TRY(reader.cutter.finish())};
}

Result<Extraction> read_markdown(std::string_view utf8) {
  const std::string markdown = with_front_matter_fenced(utf8);
  std::string html;
  const auto append = [](const MD_CHAR* part, MD_SIZE size, void* out) {
    static_cast<std::string*>(out)->append(part, size);
  };
  // Its own tags stay, but none of them may swallow the rest, as a stray <script> would.
  if (md_html(markdown.data(), markdown.size(), append, &html, MD_DIALECT_GITHUB, 0) != 0)
    return invalid("it cannot be read as Markdown");
  for (const std::string_view tag : {"<script", "<style", "<title", "<textarea", "<select",
                                     "<iframe", "<template", "<nav", "<svg", "<noscript"}) {
    if (html.find(text("</{}", tag.substr(1))) != std::string::npos) continue;
    for (auto at = html.find(tag); at != std::string::npos; at = html.find(tag, at))
      html.replace(at, 1, "&lt;");
  }
  return read_html(html);
}

}  // namespace gpuyard::extract
