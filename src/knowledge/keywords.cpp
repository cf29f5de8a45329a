#include "knowledge/keywords.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "knowledge/words.h"

namespace gpuyard::knowledge {
namespace {

// Scoring takes microseconds for each passage that matches, and common words match most while they
// add least to a score. So the rarest words are taken, as long as they match no more than this.
constexpr std::int64_t max_scored = 5000;
constexpr std::int64_t rare = 300;
constexpr int enough_rare_phrases = 10;
constexpr std::size_t max_common_phrases = 3;

using Counted = std::vector<std::pair<std::int64_t, std::string>>;

// The phrases that match at all, the rarest first. One that matches over `most` counts one more.
Result<Counted> counted_up_to(store::Database& database, const std::vector<std::string>& phrases,
                              std::int64_t most) {
  Counted counts;
  for (const std::string& phrase : phrases) {
    const std::int64_t matches = *TRY(
        database.integer("SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH $1 LIMIT $2)",
                         {phrase, most + 1}));
    if (matches > 0) counts.emplace_back(matches, phrase);
  }
  std::ranges::stable_sort(counts, {}, [](const auto& entry) { return entry.first; });
  return counts;
}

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
  const std::vector<std::string> phrases = sought_phrases(query);
  // Counting takes time too, and a long query has enough rare words to do without the others.
  Counted by_rarity = TRY(counted_up_to(database, phrases, rare));
  const auto is_rare = [](const auto& entry) { return entry.first <= rare; };
  if (std::ranges::count_if(by_rarity, is_rare) >= enough_rare_phrases) {
    std::erase_if(by_rarity, std::not_fn(is_rare));
  } else if (!std::ranges::all_of(by_rarity, is_rare)) {
    by_rarity = TRY(counted_up_to(database, phrases, max_scored));
  }
  if (by_rarity.empty()) return {};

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
