// XML as a tree of named elements with text, which is all that vendors' tools use of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpuyard::codec {

struct XmlElement {
  std::string name;
  std::string text;  // without the blanks around it
  std::vector<XmlElement> children;
};

// The root element of a UTF-8 document, at most 32 levels deep and of a million elements.
// Attributes are dropped. A DTD is never fetched, and the entities it declares are not expanded.
Result<XmlElement> parse_xml(std::string_view input);

}  // namespace gpuyard::codec
