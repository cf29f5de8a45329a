// Following a job and its log. Both are pushed.
#include "api/job_lookup.h"
#include "api/logs.h"
#include "auth/tokens.h"
#include "os/system.h"
#include "protocol/log_frames.h"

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
      return auth::verify_token(database, token, TokenKind::user, os::now());
    }));
    return source();
  };
  call.pool.followers.follow(job.submission, call.reply, stream_head(std::move(media_type)),
                             guarded);
  return std::nullopt;
}

Answer events(Call& call) {
  const JobId ref = TRY(find_job(call)).ref;
  auto source = [&store = call.pool.store, ref, last = Progress{}]() mutable -> Result<Step> {
    const auto counts = TRY(
        store.read([&](store::Database& database) { return store::count_states(database, ref); }));
    const Progress now{ref, reports::overall_state(counts), reports::by_name(counts)};
    if (std::exchange(last, now) == now) return Step{": unchanged\n\n"};  // keeps proxies patient
    return Step{text("data: {}\n\n", codec::to_json(now)),
                finished(now.state) ? Step::finish : Step::sleep};
  };
  return stream(call, ref, "text/event-stream", source);
}

Answer log(Call& call) {
  const auto [ref, job] = TRY(find_own_job(call));
  if (ref != job.id)
    return invalid("job {} is an array; name one element, such as {}", ref, job.id);
  const int last = std::max(1, static_cast<int>(job.attempts.size()));
  const LogRequest request{.attempt = {ref, TRY(call.query("attempt", last))},
                           .offset = TRY(call.query<std::int64_t>("offset", 0)),
                           .follow = TRY(call.query("follow", false)),
                           .frames = TRY(call.query("frames", false))};
  TRY(in_field("attempt", check_range(request.attempt.number, 1, last + 1)));
  TRY(in_field("offset",
               check_range(request.offset, 0, request.frames ? max_stored_log.count : 0)));

  const blobs::Label label = TRY(call.pool.blobs.facts(log_key(request.attempt))).label;
  if (label != blobs::Label{protocol::log_format_version}) {
    return fail(Fault::conflict, "this log was written by a later release");
  }
  return stream(call, ref,
                request.frames ? "application/octet-stream" : "text/plain; charset=utf-8",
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
       .response = type_of<Progress>(),
       .media_type = "text/event-stream"},
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/logs",
       .id = "readLog",
       .summary = "The output of one attempt.",
       .handle = log,
       .query =
           {{"attempt", "integer", "from 1; left out: the last"},
            {"follow", "boolean", "wait for the attempt to begin, and stream until it ends"},
            {"frames", "boolean",
             "keep the streams apart: a byte (1 out, 2 err, 3 note), three of length, the output"},
            {"offset", "integer", "with frames: resume after this many bytes"}},
       .media_type = "text/plain"},
  };
}

}  // namespace gpuyard::api
