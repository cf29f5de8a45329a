// History, and metrics for Prometheus.
#include <algorithm>
#include <atomic>

#include "api/job_lookup.h"
#include "api/service_lookup.h"
#include "auth/permissions.h"
#include "control/nodes.h"
#include "monitor/history.h"
#include "monitor/metrics.h"
#include "os/system.h"

namespace gpuyard::api {
namespace {

using monitor::Chart;
using monitor::Of;
using monitor::Question;

constexpr std::int64_t last_second = 99'999'999'999;  // so that milliseconds are noticed
constexpr std::int64_t most_elements = 64;
constexpr int most_scrapes = 8;  // at once, from members; and as many from the others

Result<std::optional<std::int64_t>> second_in(const Call& call, std::string_view name) {
  const auto given = TRY(call.query<std::optional<double>>(name, {}));
  if (!given) return std::nullopt;
  if (*given >= 0 && *given <= last_second) return static_cast<std::int64_t>(*given);
  return in_field(name, invalid("is in Unix seconds, such as {}", unix_seconds(os::now())));
}

// The question's own times, if it has any, are those for a caller who names none.
Answer chart(const Call& call, Question question) {
  const Time now = os::now();
  const auto from = TRY(second_in(call, "from"));
  const auto to = TRY(second_in(call, "to"));
  if (from && to && *from > *to) return in_field("from", invalid("is later than `to`"));
  const bool has_times = question.to > 0;
  question.to =
      to.value_or(std::max(has_times ? question.to : unix_seconds(now), from.value_or(0)));
  question.from = from.value_or(std::clamp<std::int64_t>(
      has_times ? question.from : question.to - monitor::hour, 0, question.to));
  Chart chart = call.pool.monitor->history().read(question, now);
  if (question.kind == Of::node) {
    for (monitor::Series& series : chart.series) series.label.insert(0, question.subjects[0] + "/");
  }
  return answer(chart);
}

Answer of_the_pool(Call& call) {
  return chart(call, {Of::pool, {""}});
}

Answer of_a_team(Call& call) {
  TRY(call.pool.engine.config()->get(Kind::team, call.placeholders[0]));
  return chart(call, {Of::team, call.placeholders});
}

Answer of_a_node(Call& call) {
  TRY(call.pool.engine.run(
      [&](engine::Turn& turn) { return control::node_named(turn.state, call.placeholders[0]); }));
  return chart(call, {Of::node, call.placeholders});
}

Answer of_a_job(Call& call) {
  const JobId ref = TRY(find_job(call)).ref;
  const auto jobs = TRY(call.pool.store.read([&](store::Database& database) {
    return store::jobs_covered_by(database, ref, most_elements);
  }));
  Question question{.kind = Of::job, .most_labels = monitor::most_cards_of_a_job};
  Time first = Time::max();
  Time last;
  for (const Job& job : jobs) {
    question.subjects.push_back(to_text(job.id));
    if (!job.attempts.empty()) first = std::min(first, job.attempts.front().granted_at);
    last = std::max(last, job.finished_at.value_or(os::now()));
  }
  // A round that saw it may have begun before it was granted.
  question.from = unix_seconds(std::min(first, last) - census::round_every);
  question.to = unix_seconds(last);
  return chart(call, std::move(question));
}

Answer of_a_service(Call& call) {
  const auto config = call.pool.engine.config();
  return chart(call, {Of::service, {monitor::subject_of(*TRY(named_service(call, *config)))}});
}

// A scrape holds its samples until its client has taken them, or has gone.
struct Delivery {
  explicit Delivery(std::atomic<int>& counter) : under_way(counter) { ++under_way; }
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  ~Delivery() { --under_way; }

  std::atomic<int>& under_way;
  std::shared_ptr<net::Reply> reply;
  monitor::Exposition samples;
};

void send_next(const std::shared_ptr<Delivery>& delivery) {
  std::string piece = delivery->samples.take_text();
  if (piece.empty()) return delivery->reply->finish();
  delivery->reply->write(std::move(piece), [delivery] { send_next(delivery); });
}

Answer metrics(Call& call) {
  // Counted apart, so that members cannot keep the pool's own Prometheus out.
  static std::atomic<int> of_members;
  static std::atomic<int> of_others;
  const auto delivery =
      std::make_shared<Delivery>(auth::sees_everything(call.user) ? of_others : of_members);
  if (delivery->under_way > most_scrapes)
    return fail(Fault::unavailable, "{} scrapes are under way; try again shortly", most_scrapes);
  Services& pool = call.pool;
  delivery->samples = TRY(monitor::metrics_of(
      {pool.engine, pool.gateway, *pool.monitor, pool.data_folder, call.user,
       [&](const ServiceSpec& service) { return is_known_to(call.user, service); }}));
  delivery->reply = call.reply;
  call.reply->begin({200,
                     {{"content-type", "text/plain; version=0.0.4; charset=utf-8"},
                      {"cache-control", "no-store"},
                      {"x-content-type-options", "nosniff"}}},
                    nullptr);
  send_next(delivery);
  return std::nullopt;
}

Route history_route(std::string_view path, std::string_view id, std::string_view summary,
                    Answer (*handle)(Call&)) {
  return {.method = "GET",
          .path = path,
          .id = id,
          .summary = summary,
          .handle = handle,
          .query = {{"from", "number", "Unix seconds; an hour before `to`, or a job's start"},
                    {"to", "number", "Unix seconds; now, or a job's end"}},
          .response = type_of<Chart>()};
}

}  // namespace

std::vector<Route> monitor_routes() {
  return {
      history_route("/api/v1/history", "getPoolHistory", "The pool's cards and jobs over time.",
                    of_the_pool),
      history_route("/api/v1/teams/{team}/history", "getTeamHistory",
                    "A team's quota, and what it used, lent and borrowed.", of_a_team),
      history_route("/api/v1/nodes/{node}/history", "getNodeHistory",
                    "The load, memory, temperature and power of a node's cards.", of_a_node),
      history_route("/api/v1/jobs/{job}/history", "getJobHistory",
                    "The same for up to 64 of a job's cards, while it held them.", of_a_job),
      history_route("/api/v1/services/{name}/history", "getServiceHistory",
                    "A service's requests, failures and latency.", of_a_service),
      {.method = "GET",
       .path = "/metrics",
       .id = "getMetrics",
       .summary = "All that the caller may see, for Prometheus.",
       .handle = metrics,
       .media_type = "text/plain"},
  };
}

}  // namespace gpuyard::api
