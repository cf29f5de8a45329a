// A log by its lines.
#include "api/job_lookup.h"
#include "api/log_indexes.h"
#include "api/logs.h"

namespace gpuyard::api {
namespace {

constexpr std::int64_t usual_count = 200;
constexpr std::int64_t max_count = 2000;

Answer read_lines(Call& call) {
  const LogName log = TRY(log_named(call));
  const LogQuery query{TRY(call.query<std::optional<std::int64_t>>("from", {})),
                       TRY(call.query("count", usual_count)), call.query("find")};
  TRY(in_field("from", check_range(query.from.value_or(0), 0, max_stored_log.count)));
  TRY(in_field("count", check_range(query.count, 0, max_count)));
  return answer(
      TRY(call.pool.log_indexes->read(TRY(readable_log(call.pool, log.attempt, log.rank)), query)));
}

}  // namespace

std::vector<Route> log_line_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/jobs/{job}/log-lines",
       .id = "readLogLines",
       .summary = "Some lines of a log, as a terminal would leave them but without colours.",
       .handle = read_lines,
       .query = {{"attempt", "integer", "from 1; left out: the last"},
                 {"rank", "integer", "left out: 0"},
                 {"from", "integer", "a line's number, from 0; left out: the last lines"},
                 {"count", "integer", "at most 2000; left out: 200"},
                 {"find", "string", "begin at the first line from `from` on that has this in it"}},
       .response = type_of<LogLines>()},
  };
}

}  // namespace gpuyard::api
