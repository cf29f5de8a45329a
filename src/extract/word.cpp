// Word's .docx: a zip archive of XML.
#include <zip.h>

#include <array>
#include <cstdlib>
#include <map>
#include <memory>
#include <pugixml.hpp>

#include "base/text.h"
#include "extract/cutter.h"
#include "extract/formats.h"

namespace gpuyard::extract {
namespace {

constexpr Bytes max_part = mib(256);
constexpr int max_depth = 200;
constexpr int heading_levels = 9;

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

Failure damaged() {
  return invalid("it is damaged, or not a Word document");
}

Result<Archive> open_archive(std::string_view bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (archive) return archive;
  zip_source_free(source);
  return damaged();
}

// One that is not there is left empty. The size that the archive claims for it is not believed.
Status load_part(zip_t* archive, const std::string& name, pugi::xml_document& part) {
  if (zip_name_locate(archive, name.c_str(), ZIP_FL_NOCASE) < 0) return {};
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(archive, name.c_str(), ZIP_FL_NOCASE), zip_fclose);
  if (!file) return invalid("it is encrypted or damaged");
  std::string xml;
  std::array<char, 65536> buffer;
  while (const auto size = zip_fread(file.get(), buffer.data(), buffer.size())) {
    if (size < 0) return damaged();
    if (std::ssize(xml) + size > max_part.count)
      return invalid("it unpacks to more than {}", max_part);
    xml.append(buffer.data(), size);
  }
  const auto parsed =
      part.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
  return parsed ? Status() : damaged();
}

// Without its prefix, which the writer may choose.
std::string_view local(std::string_view name) {
  return name.substr(name.find(':') + 1);
}

pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return local(node.name()) == name; });
}

const char* attribute(pugi::xml_node node, std::string_view name) {
  return node.find_attribute([&](pugi::xml_attribute one) { return local(one.name()) == name; })
      .value();
}

// Of a paragraph or a style; 0 unless it says that it is a heading.
int outline_level(pugi::xml_node node) {
  const pugi::xml_node outline = child(child(node, "pPr"), "outlineLvl");
  const int level = outline ? std::atoi(attribute(outline, "val")) : -1;
  return level >= 0 && level < heading_levels ? level + 1 : 0;
}

class Reader {
 public:
  // A style's id depends on Word's language, but its name does not.
  explicit Reader(pugi::xml_node styles) {
    for (const pugi::xml_node style : styles) {
      const std::string name = folded(attribute(child(style, "name"), "val"));
      const bool named = name.size() == 9 && name.starts_with("heading ");
      levels_[attribute(style, "styleId")] = named ? name.back() - '0' : outline_level(style);
    }
  }

  Status read(pugi::xml_node node, int depth = 0) {
    if (depth > max_depth) return damaged();
    const std::string_view name = local(node.name());
    // The first repeats what is beside it. The next two are tracked changes that took text away.
    if (name == "Fallback" || name == "del" || name == "moveFrom" || name == "pPr") return {};
    if (name == "t") line_ += node.child_value();
    if (name == "tab") line_ += ' ';
    if (name == "br" || name == "cr") line_ += '\n';
    if (name == "noBreakHyphen") line_ += '-';
    if (name == "tc" && !line_.empty()) line_ += "| ";
    rows_ += name == "tr" ? 1 : 0;
    for (const pugi::xml_node inner : node) TRY(read(inner, depth + 1));
    rows_ -= name == "tr" ? 1 : 0;
    if (name != "p" && name != "tr") return {};
    if (rows_ > 0) {
      line_ += ' ';
      return {};
    }
    const int level = level_of(node);
    const std::string line = std::exchange(line_, {});
    return level > 0 ? cutter.heading(level, line) : cutter.paragraph(line);
  }

  Cutter cutter;

 private:
  int level_of(pugi::xml_node paragraph) const {
    const auto style = levels_.find(attribute(child(child(paragraph, "pPr"), "pStyle"), "val"));
    return std::max(outline_level(paragraph), style == levels_.end() ? 0 : style->second);
  }

  std::map<std::string, int> levels_;
  std::string line_;
  int rows_ = 0;  // of tables, that are open
};

Result<std::string> main_part(zip_t* archive) {
  pugi::xml_document relations;
  TRY(load_part(archive, "_rels/.rels", relations));
  for (const pugi::xml_node relation : relations.document_element()) {
    if (!std::string_view(attribute(relation, "Type")).ends_with("/officeDocument")) continue;
    const std::string_view target = attribute(relation, "Target");
    return std::string(target.substr(target.starts_with('/') ? 1 : 0));
  }
  return "word/document.xml";
}

}  // namespace

Result<Extraction> read_word(std::string_view bytes) {
  const Archive archive = TRY(open_archive(bytes));
  pugi::xml_document part;
  TRY(load_part(archive.get(), "word/styles.xml", part));
  Reader reader(part.document_element());
  part.reset();
  TRY(load_part(archive.get(), TRY(main_part(archive.get())), part));
  const pugi::xml_node body = child(part.document_element(), "body");
  if (!body) return invalid("it is an archive, but not a Word document");
  TRY(reader.read(body));
  for (const char* notes : {"word/footnotes.xml", "word/endnotes.xml"}) {
    part.reset();
    TRY(load_part(archive.get(), notes, part));
    reader.cutter.leave_headings();
    TRY(reader.read(part));
  }
  return Extraction{TRY(reader.cutter.finish())};
}

}  // namespace gpuyard::extract
