// A user's file as documents.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/value.h"
#include "model/document.h"

namespace gpuyard::codec {

inline constexpr Bytes max_file_size = mib(8);

// The maps in a file of YAML or JSON, in any encoding that decode_text takes. Empty documents are
// passed over, and a list stands for its items.
Result<std::vector<Value>> parse_documents(const std::string& file, std::string_view bytes);

// Reads strictly, and checks all that can be checked without a pool. `assumed` is the kind of a
// document that names none.
Result<Document> read_document(const std::string& file, Value map,
                               std::optional<Kind> assumed = {});

Result<std::vector<Document>> read_documents(const std::string& file, std::string_view bytes);

Origin origin_of(const std::string& file, const Value& map);

}  // namespace gpuyard::codec
