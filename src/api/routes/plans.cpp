// The hardware planner.
#include "advisor/advise.h"
#include "api/route.h"

namespace gpuyard::api {
namespace {

constexpr Bytes largest_plan{64 << 10};

Answer plan(Call& call) {
  const auto file = TRY(call.body<SourceFile>());
  if (std::ssize(file.text) > largest_plan.count)
    return invalid("a plan of more than {} is for `gpuyard plan`", largest_plan);
  const advisor::Plan plan = TRY(advisor::read_plan(file.name, file.text));
  return json_response(advisor::report_json(TRY(advisor::advise(plan))));
}

}  // namespace

std::vector<Route> plan_routes() {
  return {
      {.method = "POST",
       .path = "/api/v1/plan",
       .id = "planMachine",
       .summary = "What `gpuyard plan --json` says of a file. Nothing is stored.",
       .handle = plan,
       .request = type_of<SourceFile>()},
  };
}

}  // namespace gpuyard::api
