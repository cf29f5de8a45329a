// The words of Chinese and English text, as the keyword index holds them. Chinese has no spaces, so
// each two neighbouring characters count as a word. Letter case and width are ignored.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuyard::knowledge {

// With spaces between. Every Chinese character begins one of them.
std::string indexed_words(std::string_view passage);

// What to look for: up to 64 distinct phrases of FTS5, quoted, so that no query is syntax. Words
// that say little are left out, unless there are no others.
std::vector<std::string> sought_phrases(std::string_view query);

}  // namespace gpuyard::knowledge
