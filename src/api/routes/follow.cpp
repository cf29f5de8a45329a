// Following a job and its log. Both are pushed.
#include "api/job_lookup.h"
#include "api/logs.h"
#include "auth/tokens.h"
#include "base/text.h"
#include "os/system.h"
#include "protocol/log_bundle.h"

namespace gpuyard::api {
namespace {

net::Response stream_head(std::string media_type) {
  return {200,
          {{"content-type", std::move(media_type)},
           {"cache-control", "no-store"},
           {"x-content-type-options", "nosniff"}}};
}

// A stream ends with its token.
Answer stream(const Call& call, const JobId& job, std::string media_type,
              Followers::Source source) {
  const auto guarded = [&store = call.pool.store, token = call.token,
                        source = std::move(source)]() -> Result<Step> {
    TRY(store.read([&](store::Database& database) {
      return auth::verify_bearer(database, token, os::now());
    }));
    return source();
  };
  call.pool.followers.follow(job.submission, call.reply, stream_head(std::move(media_type)),
                             guarded);
  return std::nullopt;
}

Result<bool> has_been_granted(store::Database& database, const AttemptId& attempt) {
  const auto jobs = TRY(store::jobs_covered_by(database, attempt.job, 1));
  return std::ssize(jobs.at(0).attempts) >= attempt.number;
}

Answer events(Call& call) {
  const JobId ref = TRY(find_job(call)).ref;
  const auto until = TRY(call.query<std::optional<int>>("until_attempt", {}));
  auto source = [&store = call.pool.store, ref, until, last = Progress{}]() mutable {
    return store.read([&](store::Database& database) -> Result<Step> {
      const auto counts = TRY(store::count_states(database, ref));
      const Progress now{ref, reports::overall_state(counts), reports::by_name(counts)};
      const bool over =
          finished(now.state) || (until && TRY(has_been_granted(database, {ref, *until})));
      const bool changed = std::exchange(last, now) != now;
      // A comment keeps proxies patient.
      return Step{changed ? text("data: {}\n\n", codec::to_json(now)) : ": unchanged\n\n",
                  over ? Step::finish : Step::sleep};
    });
  };
  return stream(call, ref, "text/event-stream", source);
}

Result<std::vector<std::int64_t>> offsets_in(std::string_view list, int ranks_left) {
  const auto words = split(list, ',');
  const int most = std::min(ranks_left, protocol::max_bundled_logs);
  if (std::ssize(words) > most) return invalid("may list at most {} here", counted(most, "rank"));
  std::vector<std::int64_t> offsets;
  offsets.reserve(words.size());
  for (const auto word : words)
    offsets.push_back(TRY(parse_integer(word, 0, max_stored_log.count)));
  return offsets;
}

Result<LogRequest> log_request(const Call& call) {
  const LogName named = TRY(log_named(call));
  const bool frames = TRY(call.query("frames", false));
  LogRequest request{.attempt = named.attempt,
                     .first_rank = named.rank,
                     .offsets = {TRY(call.query<std::int64_t>("offset", 0))},
                     .follow = TRY(call.query("follow", false)),
                     .form = frames ? LogForm::frames : LogForm::plain};
  TRY(in_field("offset", check_range(request.offsets[0], 0, frames ? max_stored_log.count : 0)));
  if (const auto list = call.query("offsets")) {
    request.form = LogForm::bundled;
    request.offsets = TRY(in_field("offsets", offsets_in(*list, named.ranks - named.rank)));
  }
  return request;
}

Answer log(Call& call) {
  const LogRequest request = TRY(log_request(call));
  for (int i = 0; i < std::ssize(request.offsets); ++i)
    TRY(readable_log(call.pool, request.attempt, request.first_rank + i));
  const bool plain = request.form == LogForm::plain;
  return stream(call, request.attempt.job,
                plain ? "text/plain; charset=utf-8" : "application/octet-stream",
                log_source(call.pool, request));
}

}  // namespace

std::vector<Route> follow_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/events",
       .id = "followJob",
       .summary = "Server-sent events: the job's state now, and at each change until it finishes.",
       .handle = events,
       .query = {{"until_attempt", "integer", "end as soon as this attempt has been placed"}},
       .response = type_of<Progress>(),
       .media_type = "text/event-stream"},
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/logs",
       .id = "readLog",
       .summary = "The output of one member of one attempt, or of several in a bundle.",
       .handle = log,
       .query =
           {{"attempt", "integer", "from 1; left out: the last"},
            {"rank", "integer", "left out: 0"},
            {"follow", "boolean", "wait for the attempt to begin, and stream until it ends"},
            {"frames", "boolean",
             "keep the streams apart: a byte (1 out, 2 err, 3 note), three of length, the output"},
            {"offset", "integer", "with frames: resume after this many bytes"},
            {"offsets", "string",
             "such as 0,0,0: the frames of up to 256 ranks from `rank` on, each after that many "
             "bytes, in pieces: a byte (its place in this list), three of length, the piece"}},
       .media_type = "text/plain"},
  };
}

}  // namespace gpuyard::api
