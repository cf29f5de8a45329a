// Uploading folders and fetching outputs. docs/files.md has the formats.
#include <algorithm>

#include "api/job_lookup.h"
#include "api/output_files.h"
#include "auth/permissions.h"
#include "base/text.h"
#include "os/system.h"

namespace gpuyard::api {
namespace {

using transfer::OutputRecord;
using transfer::OutputState;

Answer terms(Call& call) {
  return answer(transfer::UploadTerms{call.pool.engine.config()->pool.max_upload});
}

Answer begin_upload(Call& call) {
  TRY(auth::require_submitter(call.user));
  return answer(TRY(call.pool.depots.uploads.begin(call.user.number, call.request.body,
                                                   call.pool.engine.config()->pool.max_upload)));
}

Answer add_pieces(Call& call) {
  TRY(auth::require_submitter(call.user));
  return answer(transfer::Stored{TRY(
      call.pool.depots.uploads.add(call.user.number, call.placeholders[0], call.request.body))});
}

bool was_uploaded(const JobSpec& spec) {
  return spec.caller.upload && spec.caller.upload->id;
}

// For a member whose pack is not here whole. Nothing if it may still come, or there is none.
std::optional<std::string> why_lost(const Call& call, const Job& job, const Member& member,
                                    const Part& part, bool announced) {
  if (announced) {
    if (call.pool.engine.identity_of(member.node_id)) return std::nullopt;
    return "its node was removed before it had sent them";
  }
  if (part.unseen) return "its node was lost; they follow if it returns";
  if (part.output_bytes || job.spec().caller.upload->insisted) {
    return "its node could not pack them; see the job's log";
  }
  return std::nullopt;
}

Result<OutputRecord> record_of(const Call& call, const Job& job, const Attempt& attempt, int rank) {
  const Part& part = attempt.parts[rank];
  OutputRecord record{.job = job.id,
                      .attempt = attempt.id.number,
                      .rank = rank,
                      .node = attempt.granted[rank].node,
                      .state = part.end ? OutputState::in_place : OutputState::running};
  if (!part.end || !was_uploaded(job.spec())) return record;

  const auto facts = TRY(call.pool.depots.outputs.facts(
      {attempt.id, rank}, call.pool.engine.config()->pool.keep_outputs));
  record.size = facts.size ? facts.size : part.output_bytes;
  record.received = facts.received;
  record.until = facts.until;
  if (facts.until) {
    record.state =
        facts.whole() && os::now() < *facts.until ? OutputState::kept : OutputState::expired;
    return record;
  }
  const bool announced = record.size > 0;
  record.why_lost = why_lost(call, job, attempt.granted[rank], part, announced);
  if (announced) record.state = OutputState::coming;
  if (record.why_lost) record.state = OutputState::lost;
  return record;
}

Answer list_outputs(Call& call) {
  const NamedJob found = TRY(find_own_job(call));
  const JobSpec& spec = found.first.spec();
  transfer::JobOutputs outputs{.id = found.ref,
                               .array = found.ref != found.first.id,
                               .outputs = spec.outputs,
                               .workdir = spec.workdir,
                               .uploaded = was_uploaded(spec)};
  const auto jobs = TRY(call.pool.store.read(
      [&](store::Database& database) { return store::jobs_covered_by(database, found.ref); }));
  for (const Job& job : jobs) {
    if (!finished(job.state)) ++outputs.unfinished;
    if (spec.outputs.empty()) continue;
    for (const Attempt& attempt : job.attempts) {
      for (int rank = 0; rank < std::ssize(attempt.parts); ++rank) {
        if (attempt.parts[rank].start)
          outputs.packs.push_back(TRY(record_of(call, job, attempt, rank)));
      }
    }
  }
  return answer(outputs);
}

// The one that the request names, if it is here whole.
Result<std::pair<transfer::PackId, transfer::PackFacts>> kept_pack(const Call& call) {
  const auto [ref, job] = TRY(find_own_job(call));
  if (ref != job.id)
    return invalid("job {} is an array; name one element, such as {}", ref, job.id);
  const transfer::PackId id{
      {job.id, TRY(call.query("attempt", static_cast<int>(job.attempts.size())))},
      TRY(call.query("rank", 0))};
  const auto facts =
      TRY(call.pool.depots.outputs.facts(id, call.pool.engine.config()->pool.keep_outputs));
  if (!facts.whole() || os::now() >= *facts.until) {
    return fail(Fault::not_found, "the outputs of attempt {} {}", id.attempt,
                facts.until ? "have expired" : "are not here");
  }
  return std::pair(id, facts);
}

Answer list_files(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  const std::int64_t skipped = TRY(call.query<std::int64_t>("after", 0));
  auto files = TRY(files_in(call.pool.depots.outputs, TRY(kept_pack(call)).first));
  files.erase(files.begin(),
              files.begin() + std::clamp<std::int64_t>(skipped, 0, std::ssize(files)));
  const bool more = std::ssize(files) > limit;
  if (more) files.resize(limit);
  return page_response(call, codec::to_json(files),
                       more ? std::optional(std::to_string(skipped + limit)) : std::nullopt);
}

Answer read_file(Call& call) {
  const transfer::PackId id = TRY(kept_pack(call)).first;
  const auto files = TRY(files_in(call.pool.depots.outputs, id));
  const auto file = std::ranges::find(files, call.placeholders[1], &OutputFile::path);
  if (file == files.end())
    return fail(Fault::not_found, "these outputs have no file {}", quoted(call.placeholders[1]));
  net::Response head = bytes_response("");
  head.headers["content-disposition"] =
      "attachment; filename*=UTF-8''" + net::percent_encoded(transfer::name_of(file->path));
  call.pool.followers.follow(id.attempt.job.submission, call.reply, std::move(head),
                             contents_of(call.pool.depots.outputs, id, *file));
  return std::nullopt;
}

Answer read_pack(Call& call) {
  const std::int64_t offset = TRY(call.query<std::int64_t>("offset", 0));
  const std::int64_t size = TRY(call.query("size", transfer::max_batch_bytes));
  TRY(in_field("size", check_range(size, 1, transfer::max_batch_bytes)));
  const auto [id, facts] = TRY(kept_pack(call));
  TRY(in_field("offset", check_range(offset, 0, *facts.size)));
  return bytes_response(TRY(call.pool.depots.outputs.read(id, offset, size)));
}

}  // namespace

std::vector<Route> file_routes() {
  const std::vector<QueryParameter> of_a_member = {
      {"attempt", "integer", "from 1; left out: the last"}, {"rank", "integer", "left out: 0"}};
  return {
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/files",
       .id = "listOutputFiles",
       .summary = "The files among the kept outputs of one member of one attempt.",
       .handle = list_files,
       .query = of_a_member,
       .paged = true,
       .response = type_of<std::vector<OutputFile>>()},
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/files/{path}",
       .id = "readOutputFile",
       .summary = "One of them, as a download. A slash in its path is written %2F.",
       .handle = read_file,
       .query = of_a_member,
       .media_type = "application/octet-stream"},
      {.method = "GET",
       .path = "/api/v1/uploads",
       .id = "getUploadTerms",
       .summary = "How large an upload may be.",
       .handle = terms,
       .response = type_of<transfer::UploadTerms>()},
      {.method = "POST",
       .path = "/api/v1/uploads",
       .id = "beginUpload",
       .summary = "Take the body as the listing of a folder, and say which pieces are missing.",
       .handle = begin_upload,
       .response = type_of<transfer::UploadState>()},
      {.method = "PUT",
       .path = "/api/v1/uploads/{upload}",
       .id = "addToUpload",
       .summary = "Take the body as a batch of pieces that the upload's listing names.",
       .handle = add_pieces,
       .response = type_of<transfer::Stored>()},
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/outputs",
       .id = "listOutputs",
       .summary = "What has become of the outputs of a job or an array.",
       .handle = list_outputs,
       .response = type_of<transfer::JobOutputs>()},
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/pack",
       .id = "readPack",
       .summary = "Bytes of the packed outputs of one member of one attempt.",
       .handle = read_pack,
       .query = {{"attempt", "integer", "from 1; left out: the last"},
                 {"rank", "integer", "left out: 0"},
                 {"offset", "integer", "left out: 0"},
                 {"size", "integer", "at most this many; 8M unless told, and never more"}},
       .media_type = "application/octet-stream"},
  };
}

}  // namespace gpuyard::api
