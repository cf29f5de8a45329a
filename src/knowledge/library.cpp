// Finding a base, and searching it.
#include "knowledge/library.h"

#include "base/text.h"
#include "store/knowledge.h"

namespace gpuyard::knowledge {
namespace {

constexpr Duration query_patience = 10s;
constexpr std::size_t max_query_bytes = 8000;

// A long message has its question at the start or at the end.
std::string both_ends(std::string_view input, std::size_t size) {
  if (input.size() <= size) return std::string(input);
  return first_bytes(input, size / 2) + " " + last_bytes(input, size / 2);
}

}  // namespace

Result<std::vector<KnowledgeSpec>> bases_named(const Config& config,
                                               const std::vector<std::string>& teams,
                                               const std::string& name) {
  std::vector<KnowledgeSpec> found;
  std::vector<std::string> known;
  for (const std::string& team : teams) {
    for (const auto& [key, base] : config.knowledge) {
      if (base.team != team) continue;
      known.push_back(base.name);
      if (key == name || base.name == name) found.push_back(base);
    }
  }
  if (!found.empty()) return found;
  return fail(Fault::not_found, "no team of yours has a knowledge base {}{}", quoted(name),
              did_you_mean(name, known));
}

Library::Library(engine::Engine& engine, store::Store& store, blobs::BlobStore& blobs,
                 std::string folder, PostEmbeddings post)
    : engine_(engine),
      store_(store),
      blobs_(blobs),
      folder_(std::move(folder)),
      post_(std::move(post)) {}

Library::Kept& Library::keep(const std::string& id, const std::string& key) {
  Kept& entry = kept_[id];
  if (!entry.base) entry = {key, std::make_shared<Base>(folder_, blobs_, id)};
  return entry;
}

Result<Library::Kept*> Library::kept(const KnowledgeSpec& spec) {
  if (stopping_) return fail(Fault::unavailable, "the server is stopping");
  const std::string key = team_key(*spec.team, spec.name);
  const auto id = TRY(
      store_.read([&](store::Database& database) { return store::knowledge_id(database, key); }));
  if (!id) return fail(Fault::not_found, "the knowledge base has been deleted");
  start_keeper();
  return &keep(*id, key);
}

Result<std::shared_ptr<Base>> Library::base(const KnowledgeSpec& spec) {
  const std::scoped_lock lock(mutex_);
  return TRY(kept(spec))->base;
}

Result<BaseRecord> Library::record(const KnowledgeSpec& spec) {
  // One base that cannot be opened must not hide the others.
  const auto counts = TRY(base(spec))->counts();
  BaseRecord record = counts.value_or(BaseRecord());
  record.name = spec.name;
  record.team = *spec.team;
  record.embedding = spec.embedding;
  if (!counts) record.trouble = counts.error().message;
  const std::scoped_lock lock(mutex_);
  const auto& [reading, embedding, tidying] = TRY(kept(spec))->chores;
  record.reading_trouble = reading.trouble;
  if (!record.trouble) record.trouble = embedding.trouble ? embedding.trouble : tidying.trouble;
  return record;
}

// A request to a service that is starting is held for minutes. It is left to go on, since it keeps
// the service waking, and until it ends no other query waits for that service.
Result<Embedded> Library::embed_query(const Payer& payer, const std::string& service,
                                      std::string query) {
  const auto too_slow = [&] {
    return fail(Fault::unavailable, "service {} has not answered within {}", service,
                duration_text(query_patience));
  };
  {
    const std::scoped_lock lock(mutex_);
    late_.remove_if([](const LateQuery& late) {
      return late.answer.wait_for(0s) == std::future_status::ready;
    });
    for (const LateQuery& late : late_) {
      if (late.service == service) return too_slow();
    }
  }
  auto answer = std::async(std::launch::async, [this, payer, service, query = std::move(query)] {
    return embed(post_, payer, service, {query});
  });
  if (answer.wait_for(query_patience) == std::future_status::ready) return answer.get();
  const std::scoped_lock lock(mutex_);
  late_.push_back({service, std::move(answer)});
  return too_slow();
}

Result<Found> Library::search(const KnowledgeSpec& spec, Payer payer, std::string_view query,
                              int limit) {
  const std::shared_ptr<Base> searched = TRY(base(spec));
  Found found;
  Vector vector;
  if (spec.embedding) {
    // The service is open to the base's team, and perhaps to no other of the user's.
    if (payer.team != *spec.team) payer = {payer.user, *spec.team};
    auto embedded =
        embed_query(payer, *spec.embedding, both_ends(query, extract::max_passage_bytes));
    if (embedded) {
      TRY(searched->expect_vectors_of(embedded->maker));
      vector = std::move(embedded->vectors.front());
    } else {
      found.warnings.push_back(text("searched by keywords alone: {}", embedded.error().message));
    }
  }
  found.passages = TRY(searched->search(both_ends(query, max_query_bytes), vector, limit));
  for (Citation& passage : found.passages) {
    passage.knowledge = spec.name;
    passage.team = *spec.team;
  }
  return found;
}

}  // namespace gpuyard::knowledge
