// The documents of knowledge bases, and searching them. A base itself is a setting.
//
// What is in a base is for its team's members alone: not for admins or auditors outside the team.
#include "api/route.h"
#include "auth/permissions.h"
#include "base/text.h"
#include "control/ownership.h"
#include "crypto/secrets.h"
#include "knowledge/library.h"

namespace gpuyard::api {
namespace {

using knowledge::DocumentRecord;

// Each may hold a worker while its query's vector is slow to come.
constexpr long most_searches = 8;

Result<KnowledgeSpec> own_base(const Call& call) {
  const auto config = call.pool.engine.config();
  const std::string& name = call.placeholders[0];
  const auto found = knowledge::bases_named(*config, call.user.teams, name);
  if (!found && auth::sees_everything(call.user) && config->knowledge.contains(name)) {
    return fail(Fault::forbidden, "only members of team {} reach what is in its knowledge bases",
                *config->knowledge.at(name).team);
  }
  if (!found) return Failure(found.error());
  if (found->size() == 1) return found->front();
  std::vector<std::string> keys;
  for (const KnowledgeSpec& spec : *found) keys.push_back(name_of(spec));
  return invalid("name one of {}", joined(keys, ", "));
}

Result<KnowledgeSpec> base_to_change(const Call& call) {
  KnowledgeSpec spec = TRY(own_base(call));
  TRY(control::may_act_for(call.user, *spec.team));
  return spec;
}

Result<DocumentRecord> named_document(const Call& call, knowledge::Base& base) {
  if (auto document = TRY(base.newest(call.placeholders[1]))) return *std::move(document);
  return fail(Fault::not_found, "no document {}; `gpuyard knowledge list {}` has their names",
              quoted(call.placeholders[1]), call.placeholders[0]);
}

engine::Done audited(const KnowledgeSpec& spec, const DocumentRecord& document) {
  return {text("Knowledge {}: {}", name_of(spec), document.name), codec::to_json(document)};
}

Answer list_bases(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  const auto config = call.pool.engine.config();
  std::vector<knowledge::BaseRecord> records;
  std::optional<std::string> next;
  for (auto entry = config->knowledge.upper_bound(call.query("after").value_or(""));
       entry != config->knowledge.end() && !next; ++entry) {
    if (!auth::may_see(call.user, entry->second)) continue;
    auto record = call.pool.library.record(entry->second);
    if (!record && record.error().fault == Fault::not_found) continue;
    records.push_back(TRY(std::move(record)));
    if (std::ssize(records) == limit) next = entry->first;
  }
  return page_response(call, codec::to_json(records), next);
}

Answer get_base(Call& call) {
  return answer(TRY(call.pool.library.record(TRY(own_base(call)))));
}

Answer list_documents(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  const auto base = TRY(call.pool.library.base(TRY(own_base(call))));
  const auto page = TRY(base->documents(TRY(call.query<std::int64_t>("after", 0)), limit));
  return page_response(
      call, codec::to_json(page),
      std::ssize(page) == limit ? std::optional(std::to_string(page.back().id)) : std::nullopt);
}

Answer get_document(Call& call) {
  return answer(TRY(named_document(call, *TRY(call.pool.library.base(TRY(own_base(call)))))));
}

Answer add_part(Call& call) {
  const auto base = TRY(call.pool.library.base(TRY(base_to_change(call))));
  return answer(TRY(base->receive(call.placeholders[1], TRY(call.query<std::int64_t>("offset", 0)),
                                  call.request.body)));
}

// A base has commits of its own, so the change and its audit row are two. Whether the request has
// been answered before is therefore asked first.
Answer add_document(Call& call) {
  const KnowledgeSpec spec = TRY(base_to_change(call));
  auto upload = call.query("upload");
  if (upload && !call.request.body.empty()) return invalid("give a body or `upload`, not both");
  if (call.request.headers.contains("idempotency-key")) {
    Answer earlier = call.command([](engine::Turn& /*turn*/) -> Result<engine::Done> {
      return fail(Fault::not_found, "it is new");
    });
    if (earlier || earlier.error().fault != Fault::not_found) return earlier;
  }
  const auto base = TRY(call.pool.library.base(spec));
  if (!upload) TRY(base->receive(upload.emplace(crypto::random_hex(16)), 0, call.request.body));
  const DocumentRecord document = TRY(base->add(call.placeholders[1], *upload, call.user.name));
  call.pool.library.wake();
  return call.command([&](engine::Turn& /*turn*/) { return audited(spec, document); });
}

// Here the audit row comes first. A repeat gets the first reply, and so removes no later version.
Answer remove_document(Call& call) {
  const KnowledgeSpec spec = TRY(base_to_change(call));
  const auto base = TRY(call.pool.library.base(spec));
  Result<DocumentRecord> document = named_document(call, *base);
  auto response = TRY(call.command([&](engine::Turn& /*turn*/) -> Result<engine::Done> {
    return audited(spec, TRY(std::move(document)));
  }));
  const auto removed = TRY(codec::from_json<DocumentRecord>(response->body));
  const auto newest = TRY(base->newest(removed.name));
  if (newest && newest->added_at <= removed.added_at) TRY(base->remove(removed.name, removed.id));
  call.pool.library.wake();
  return response;
}

Answer search(Call& call) {
  const KnowledgeSpec spec = TRY(own_base(call));
  const auto request = TRY(call.body<knowledge::SearchRequest>());
  if (trimmed(request.query).empty()) return in_field("query", invalid("is empty"));
  const int limit = request.limit.value_or(spec.passages);
  TRY(in_field("limit", check_range(limit, 1, knowledge::max_found)));
  static const auto searching = std::make_shared<char>();  // each search holds a copy
  const std::shared_ptr<char> seat = searching;
  if (seat.use_count() - 1 > most_searches)
    return fail(Fault::unavailable, "too many searches are under way; try again");
  return answer(
      TRY(call.pool.library.search(spec, {call.user.name, *spec.team}, request.query, limit)));
}

}  // namespace

std::vector<Route> knowledge_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/knowledge",
       .id = "listKnowledge",
       .summary = "The knowledge bases of the caller's teams; for admins and auditors, all.",
       .handle = list_bases,
       .paged = true,
       .response = type_of<std::vector<knowledge::BaseRecord>>()},
      {.method = "GET",
       .path = "/api/v1/knowledge/{base}",
       .id = "getKnowledge",
       .summary = "One knowledge base, as NAME or TEAM/NAME. Only for its team's members.",
       .handle = get_base,
       .response = type_of<knowledge::BaseRecord>()},
      {.method = "GET",
       .path = "/api/v1/knowledge/{base}/documents",
       .id = "listKnowledgeDocuments",
       .summary = "Its documents, the oldest first. One that is being replaced is there twice.",
       .handle = list_documents,
       .paged = true,
       .response = type_of<std::vector<DocumentRecord>>()},
      {.method = "PUT",
       .path = "/api/v1/knowledge/{base}/uploads/{upload}",
       .id = "addKnowledgePart",
       .summary = "Take the body as a part of a large document. Name the upload with 16 to 64 "
                  "random hex digits.",
       .handle = add_part,
       .query = {{"offset", "integer", "where the part belongs; left out: 0"}},
       .response = type_of<knowledge::Received>()},
      {.method = "PUT",
       .path = "/api/v1/knowledge/{base}/documents/{document}",
       .id = "addKnowledgeDocument",
       .summary = "Take the body as a PDF, Word, Markdown, HTML or text file. It is read in the "
                  "background, and then replaces any of its name.",
       .handle = add_document,
       .query = {{"upload", "string",
                  "instead of a body: the parts that were sent under this name"}},
       .response = type_of<DocumentRecord>(),
       .status = 202},
      {.method = "GET",
       .path = "/api/v1/knowledge/{base}/documents/{document}",
       .id = "getKnowledgeDocument",
       .summary = "What has become of a document's newest version.",
       .handle = get_document,
       .response = type_of<DocumentRecord>()},
      {.method = "DELETE",
       .path = "/api/v1/knowledge/{base}/documents/{document}",
       .id = "removeKnowledgeDocument",
       .summary = "Remove a document, with its passages, its vectors and its bytes.",
       .handle = remove_document,
       .response = type_of<DocumentRecord>()},
      {.method = "POST",
       .path = "/api/v1/knowledge/{base}/search",
       .id = "searchKnowledge",
       .summary = "The passages that best match a query, by keywords and vectors together.",
       .handle = search,
       .request = type_of<knowledge::SearchRequest>(),
       .response = type_of<knowledge::Found>()},
  };
}

}  // namespace gpuyard::api
