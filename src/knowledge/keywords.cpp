#include "knowledge/keywords.h"

#include <algorithm>

#include "base/text.h"
#include "knowledge/words.h"

namespace gpuyard::knowledge {
namespace {

// Scoring takes microseconds for each passage that matches, and common words match most while they
// add least to a score. So the rarest words are taken, as long as they match no more than this.
constexpr std::int64_t max_scored = 5000;
constexpr std::size_t max_common_phrases = 3;

Result<std::vector<std::int64_t>> best_matches(store::Database& database,
                                               const std::string& expression, std::int64_t limit) {
  std::vector<std::int64_t> ids;
  TRY(database.query(
      "SELECT id FROM (SELECT rowid AS id, bm25(words) AS score FROM words WHERE words MATCH $1 "
      "LIMIT $2) ORDER BY score, id LIMIT $3",
      {expression, max_scored, limit}, [&](const store::Row& row) -> Status {
        ids.push_back(row.integer(0));
        return {};
      }));
  return ids;
}

}  // namespace

Result<std::vector<std::int64_t>> best_by_keywords(store::Database& database,
                                                   std::string_view query, std::int64_t limit) {
  std::vector<std::pair<std::int64_t, std::string>> by_rarity;
  for (std::string& phrase : sought_phrases(query)) {
    const std::int64_t matches = *TRY(
        database.integer("SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH $1 LIMIT $2)",
                         {phrase, max_scored + 1}));
    if (matches > 0) by_rarity.emplace_back(matches, std::move(phrase));
  }
  if (by_rarity.empty()) return {};
  std::ranges::stable_sort(by_rarity, {}, [](const auto& entry) { return entry.first; });

  std::vector<std::string> taken;
  std::int64_t scored = 0;
  for (const auto& [matches, phrase] : by_rarity) {
    if ((scored += matches) > max_scored) break;
    taken.push_back(phrase);
  }
  if (!taken.empty()) return best_matches(database, joined(taken, " OR "), limit);

  // All are common, so only passages that have several stand out.
  by_rarity.resize(std::min(by_rarity.size(), max_common_phrases));
  for (const auto& [_, phrase] : by_rarity) taken.push_back(phrase);
  auto ids = TRY(best_matches(database, joined(taken, " AND "), limit));
  if (ids.empty()) return best_matches(database, taken.front(), limit);
  return ids;
}

}  // namespace gpuyard::knowledge
