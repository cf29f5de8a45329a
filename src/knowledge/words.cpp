#include "knowledge/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace gpuyard::knowledge {
namespace {

constexpr std::size_t max_phrases = 64;

constexpr std::string_view empty_words =
    " a about an and are as at be by can did do does for from had has have how i in is it its me "
    "my of on or our please s should tell that the their there these this to us was we were what "
    "when where which who why will with would you your 什么 是什 怎么 怎样 如何 为什 哪些 哪个 "
    "哪里 多少 是多 请问 我们 们的 一下 是否 ";

// Chinese characters, and Japanese kana.
bool is_unspaced(int point) {
  return (point >= 0x3040 && point <= 0x9fff) || (point >= 0xf900 && point <= 0xfaff) ||
         (point >= 0x20000 && point <= 0x3ffff);
}

bool is_in_words(int point) {
  const auto category = utf8proc_category(point);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

// Calls `visit(word, whether it is the last character of a run of Chinese)`. In documents, lines
// wrap in the middle of Chinese words, so there a run goes on `across_blanks`.
template <class Visit>
void for_each_word(std::string_view input, bool across_blanks, Visit visit) {
  const std::string plain = folded(input);
  std::string word;
  std::string character;  // the last, while a run of Chinese goes on
  const auto end = [&](std::string& open, bool lone) {
    if (!open.empty()) visit(open, lone);
    open.clear();
  };
  for (std::string_view rest = plain; !rest.empty();) {
    utf8proc_int32_t point = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()),
                                       std::ssize(rest), &point);
    const std::string_view bytes = rest.substr(0, std::max(size, 1L));
    rest.remove_prefix(bytes.size());
    const bool letter = size > 0 && is_in_words(point);
    if (letter && is_unspaced(point)) {
      end(word, false);
      if (!character.empty()) visit(character.append(bytes), false);
      character = bytes;
      continue;
    }
    if (!across_blanks || (point != ' ' && point != '\n')) end(character, true);
    letter ? void(word += bytes) : end(word, false);
  }
  end(word, false);
  end(character, true);
}

}  // namespace

std::string indexed_words(std::string_view passage) {
  std::string out;
  for_each_word(passage, true,
                [&](const std::string& word, bool /*lone*/) { out.append(word).append(" "); });
  return out;
}

std::vector<std::string> sought_phrases(std::string_view query) {
  std::vector<std::string> telling;
  std::vector<std::string> others;
  std::string previous;
  for_each_word(query, false, [&](const std::string& word, bool lone) {
    if (lone && std::exchange(previous, {}).ends_with(word)) return;  // a pair has it
    if (!lone) previous = word;
    const bool empty = empty_words.find(" " + word + " ") != std::string_view::npos;
    std::vector<std::string>& list = lone || empty ? others : telling;
    std::string phrase = "\"" + word + (lone ? "\"*" : "\"");
    if (std::ranges::count(list, phrase) == 0) list.push_back(std::move(phrase));
  });
  // A single character stands for every pair that it begins, which is slow to look up.
  if (telling.empty()) others.resize(std::min<std::size_t>(others.size(), 8));
  if (telling.empty()) return others;
  // A long message has its question at the start or at the end.
  if (telling.size() > max_phrases)
    telling.erase(telling.begin() + max_phrases / 2, telling.end() - max_phrases / 2);
  return telling;
}

}  // namespace gpuyard::knowledge
