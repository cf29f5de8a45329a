// A base's vectors, and its search by them and by keywords together.
#include <algorithm>
#include <cmath>
#include <map>

#include "knowledge/base.h"
#include "knowledge/keywords.h"

namespace gpuyard::knowledge {
namespace {

using store::Database;
using store::Row;

// Other cards and other quantisations of one model stay well above this, and other models near 0.
constexpr double least_likeness = 0.9;
// Of reciprocal rank fusion: each way gives a passage 1 / (this + its rank).
constexpr double rank_offset = 60;

struct Candidate {
  std::int64_t passage = 0;
  double score = 0;
  std::vector<std::string> found_by;
};

void credit(std::vector<Candidate>& candidates, const std::vector<std::int64_t>& ranked,
            const char* way) {
  for (std::size_t rank = 1; rank <= ranked.size(); ++rank) {
    auto found = std::ranges::find(candidates, ranked[rank - 1], &Candidate::passage);
    Candidate& candidate =
        found != candidates.end() ? *found : candidates.emplace_back(Candidate{ranked[rank - 1]});
    candidate.score += (rank_offset + 1) / (rank_offset + rank) / 2;
    candidate.found_by.emplace_back(way);
  }
}

// One that has just been removed adds nothing.
Status cite(Database& database, const Candidate& candidate, std::vector<Citation>& citations) {
  return database.query(
      "SELECT name, page, heading, text FROM passages JOIN documents ON documents.id = document "
      "WHERE passages.id = $1",
      {candidate.passage}, [&](const Row& row) -> Status {
        citations.push_back(
            {.index = static_cast<int>(citations.size() + 1),
             .document = row.string(0),
             .page = row.is_null(1) ? std::nullopt : std::optional<int>(row.integer(1)),
             .heading = row.is_null(2) ? std::nullopt : std::optional(row.string(2)),
             .text = row.string(3),
             .score = std::round(candidate.score * 1e4) / 1e4,
             .found_by = candidate.found_by});
        return {};
      });
}

}  // namespace

bool alike(const Maker& one, const Maker& other) {
  return one.service == other.service && cosine(one.sample, other.sample) >= least_likeness;
}

Result<std::optional<Batch>> Base::next_batch(std::int64_t size) {
  const Use held = TRY(use());
  std::optional<Batch> batch;
  const auto take = [&](const Row& row) -> Status {
    if (!batch) batch = {row.integer(0), row.string(1), row.integer(2)};
    batch->texts.push_back(row.is_null(3) ? row.string(4) : row.string(3) + "\n" + row.string(4));
    return {};
  };
  TRY(read([&](Database& database) {
    return database.query(
        "SELECT d.id, d.added_by, p.id, p.heading, p.text "
        "FROM (SELECT * FROM documents WHERE tried < passages ORDER BY id LIMIT 1) AS d "
        "CROSS JOIN passages AS p "
        "WHERE p.id >= d.first + d.tried AND p.id < d.first + min(d.passages, d.tried + $1) "
        "ORDER BY p.id",
        {size}, take);
  }));
  return batch;
}

Status Base::drop_vectors(const Maker& next) {
  TRY(transact([&](Database& database) -> Status {
    TRY(database.run("DELETE FROM vectors"));
    TRY(database.run("UPDATE documents SET tried = 0, vectors = 0 WHERE tried > 0"));
    return database.run("UPDATE base SET service = $1, sample = CAST($2 AS BLOB)",
                        {next.service, next.sample});
  }));
  const std::scoped_lock lock(index_mutex_);
  index_.reset();
  maker_ = next;
  ++changes_;
  return {};
}

Status Base::expect_vectors_of(const std::optional<std::string>& service) {
  const Use held = TRY(use());
  const std::scoped_lock lock(writing_);
  return maker_.service == service.value_or("") ? Status() : drop_vectors({service.value_or("")});
}

Status Base::expect_vectors_of(const Maker& maker) {
  const Use held = TRY(use());
  if (const std::shared_lock lock(index_mutex_); alike(maker_, maker)) return {};
  const std::scoped_lock lock(writing_);
  return alike(maker_, maker) ? Status() : drop_vectors(maker);
}

Status Base::store_vectors(const Batch& batch, const Maker& maker,
                           const std::vector<Vector>& vectors) {
  const Use held = TRY(use());
  const std::scoped_lock lock(writing_);
  const auto left = TRY(writer_->integer(
      "SELECT passages - tried FROM documents WHERE id = $1 AND first + tried = $2",
      {batch.document, batch.first}));
  if (!left || !alike(maker_, maker)) return {};
  std::map<std::int64_t, std::string> by_passage;
  for (std::int64_t i = 0; i < std::ssize(vectors); ++i) {
    if (!vectors[i].empty()) by_passage[batch.first + i] = packed(vectors[i]);
  }
  TRY(transact([&](Database& database) -> Status {
    for (const auto& [passage, bytes] : by_passage) {
      TRY(database.run("INSERT INTO vectors VALUES ($1, $2, CAST($3 AS BLOB))",
                       {passage, batch.document, bytes}));
    }
    return database.run(
        "UPDATE documents SET tried = tried + $2, vectors = vectors + $3 WHERE id = $1",
        {batch.document, std::ssize(vectors), std::ssize(by_passage)});
  }));
  if (const std::scoped_lock index_lock(index_mutex_); index_) {
    for (const auto& [passage, bytes] : by_passage) index_->add(batch.document, passage, bytes);
    if (*left == std::ssize(vectors)) index_->compact(batch.document);
  }
  return {};
}

Status Base::load_vectors() {
  if (index_) return {};
  VectorIndex index;
  std::int64_t document = 0;
  TRY(writer_->query("SELECT document, id, bytes FROM vectors", {}, [&](const Row& row) -> Status {
    if (row.integer(0) != document) index.compact(std::exchange(document, row.integer(0)));
    index.add(document, row.integer(1), row.bytes(2));
    return {};
  }));
  index.compact(document);
  const std::scoped_lock lock(index_mutex_);
  index_ = std::move(index);
  return {};
}

Result<std::vector<Citation>> Base::search(std::string_view query, const Vector& vector,
                                           int limit) {
  const Use held = TRY(use());
  std::vector<std::int64_t> nearest;
  while (!vector.empty()) {
    if (const std::shared_lock lock(index_mutex_); index_) {
      nearest = index_->nearest(vector, max_found);
      break;
    }
    const std::scoped_lock lock(writing_);
    TRY(load_vectors());
  }
  std::vector<Citation> citations;
  TRY(read([&](Database& database) -> Status {
    std::vector<Candidate> candidates;
    credit(candidates, TRY(best_by_keywords(database, query, max_found)), "keywords");
    credit(candidates, nearest, "vectors");
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
    for (const Candidate& candidate : candidates) {
      if (std::ssize(citations) < limit) TRY(cite(database, candidate, citations));
    }
    return {};
  }));
  return citations;
}

}  // namespace gpuyard::knowledge
