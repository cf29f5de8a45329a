#include "codec/xml.h"

#include <algorithm>
#include <pugixml.hpp>

#include "base/text.h"

namespace gpuyard::codec {
namespace {

constexpr int max_depth = 32;
constexpr int max_elements = 1'000'000;

Result<XmlElement> element_of(pugi::xml_node node, int depth, int& count) {
  if (depth > max_depth) return invalid("the XML is nested more than {} levels deep", max_depth);
  if (++count > max_elements) return invalid("the XML has more than {} elements", max_elements);
  XmlElement element{.name = node.name(), .text = std::string(trimmed(node.child_value()))};
  for (const pugi::xml_node child : node.children()) {
    if (child.type() != pugi::node_element) continue;
    element.children.push_back(TRY(element_of(child, depth + 1, count)));
  }
  return element;
}

}  // namespace

Result<XmlElement> parse_xml(std::string_view input) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(input.data(), input.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    const auto line = 1 + std::ranges::count(input.substr(0, parsed.offset), '\n');
    return Failure(
        Error{.fault = Fault::invalid,
              .message = text("the XML is broken or cut short: {}", parsed.description()),
              .line = static_cast<int>(line)});
  }
  int count = 0;
  return element_of(document.document_element(), 1, count);
}

}  // namespace gpuyard::codec
