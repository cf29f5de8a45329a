// One reader for each kind of document. Each is Fault::invalid with the reason, for the user, why a
// document gives no text.
#pragma once

#include <string_view>

#include "extract/extraction.h"

namespace gpuyard::extract {

// Chooses by the bytes where they tell, and else by the name.
Result<Extraction> read_document(std::string_view name, std::string_view bytes);

Result<Extraction> read_pdf(std::string_view bytes);
Result<Extraction> read_word(std::string_view bytes);
Result<Extraction> read_html(std::string_view utf8);
Result<Extraction> read_markdown(std::string_view utf8);

}  // namespace gpuyard::extract
