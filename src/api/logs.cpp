#include "api/logs.h"

#include "api/job_lookup.h"
#include "os/file.h"
#include "os/system.h"
#include "protocol/log_bundle.h"

namespace gpuyard::api {
namespace {

constexpr std::size_t chunk_size = 256 << 10;
// The last of a log may come after the report of the end, or never, if its node dies just then.
constexpr Duration patience_for_the_rest = 20s;
constexpr Duration long_over = 10min;

// By when the server knew of the attempt's end, which may be long after the end itself.
std::optional<Time> end_known_by(const Job& job, const Attempt& attempt) {
  if (&attempt == &job.attempts.back()) return job.finished_at;
  return job.attempts[attempt.id.number].granted_at;
}

class LogReader {
 public:
  LogReader(Services& pool, LogRequest request) : pool_(pool), request_(std::move(request)) {}

  Result<Step> operator()() {
    // The job is read first: once it is seen to have ended, its logs' final sizes are known.
    const Job job = TRY(pool_.store.read([&](store::Database& database) {
                      return store::jobs_covered_by(database, request_.attempt.job, 1);
                    })).front();
    if (request_.attempt.number > std::ssize(job.attempts)) {
      return Step{.then = request_.follow && !finished(job.state) ? Step::sleep : Step::finish};
    }
    std::string chunk;
    // The logs take turns, so that a rank that prints without pause holds up no other.
    for (std::size_t read = 0; read < request_.offsets.size(); ++read) {
      chunk += TRY(read_on(turn_));
      turn_ = (turn_ + 1) % request_.offsets.size();
      if (chunk.size() >= chunk_size) break;
    }
    const Step::Then then = chunk.size() >= chunk_size ? Step::go_on : after_catching_up(job);
    return Step{request_.form == LogForm::plain ? output_in(chunk) : std::move(chunk), then};
  }

 private:
  int rank_of(std::size_t log) const { return request_.first_rank + static_cast<int>(log); }

  Result<std::string> read_on(std::size_t log) {
    std::int64_t& offset = request_.offsets[log];
    std::string bytes =
        TRY(pool_.blobs.read(log_key(request_.attempt, rank_of(log)), offset, chunk_size));
    if (bytes.empty()) return bytes;
    offset += std::ssize(bytes);
    waiting_since_.reset();
    if (request_.form == LogForm::bundled) return protocol::bundle_piece(log, bytes);
    return bytes;
  }

  bool has_all_of(const Attempt& attempt) const {
    for (std::size_t log = 0; log < request_.offsets.size(); ++log) {
      const std::int64_t size = attempt.parts.at(rank_of(log)).log_bytes;
      if (request_.offsets[log] < std::min(size, max_stored_log.count)) return false;
    }
    return true;
  }

  Step::Then after_catching_up(const Job& job) {
    const Attempt& attempt = job.attempts[request_.attempt.number - 1];
    if (!attempt.end) return request_.follow ? Step::sleep : Step::finish;
    if (has_all_of(attempt)) return Step::finish;

    const Time now = os::now();
    // The node keeps the rest until there is room for it here.
    const bool held_up = request_.follow && os::nearly_full(pool_.data_folder);
    if (held_up || !waiting_since_) waiting_since_ = now;
    const bool hopeless = !held_up && end_known_by(job, attempt).value_or(now) < began_ - long_over;
    return hopeless || now - *waiting_since_ > patience_for_the_rest ? Step::finish : Step::sleep;
  }

  std::string output_in(std::string_view bytes) {
    std::string output;
    frames_.feed(bytes,
                 [&](protocol::Stream /*stream*/, std::string_view part) { output += part; });
    return output;
  }

  Services& pool_;
  LogRequest request_;
  std::size_t turn_ = 0;
  protocol::FrameReader frames_;
  Time began_ = os::now();
  std::optional<Time> waiting_since_;  // for the rest of an attempt that has ended
};

}  // namespace

std::string log_key(const AttemptId& attempt, int rank) {
  const std::string key = text("logs/{}/{}", attempt.job.submission.number / 1000, attempt);
  return rank == 0 ? key : text("{}-{}", key, rank);
}

Result<std::string> readable_log(const Services& pool, const AttemptId& attempt, int rank) {
  std::string key = log_key(attempt, rank);
  if (TRY(pool.blobs.facts(key)).label == blobs::Label{protocol::log_format_version}) return key;
  return fail(Fault::conflict, "this log was written by a later release");
}

Result<LogName> log_named(const Call& call) {
  const auto [ref, job] = TRY(find_own_job(call));
  if (ref != job.id)
    return invalid("job {} is an array; name one element, such as {}", ref, job.id);
  const int last = std::max(1, static_cast<int>(job.attempts.size()));
  const LogName log{
      {job.id, TRY(call.query("attempt", last))}, TRY(call.query("rank", 0)), job.spec().nodes};
  TRY(in_field("attempt", check_range(log.attempt.number, 1, last + 1)));
  TRY(in_field("rank", check_range(log.rank, 0, log.ranks - 1)));
  return log;
}

Followers::Source log_source(Services& pool, const LogRequest& request) {
  return LogReader(pool, request);
}

}  // namespace gpuyard::api
