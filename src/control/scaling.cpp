// How many replicas a service's traffic calls for. More come at once, and fewer only after a while.
#include <algorithm>

#include "control/services.h"

namespace gpuyard::control {
namespace {

constexpr int usual_queue = 32;
// The percentiles look back so far, and must not still tell of fewer replicas.
constexpr Duration time_to_tell = 15s;
// Below this share of its target, a service may try with one replica less.
constexpr double comfortable = 0.6;

// The worse of the two percentiles, as a share of its target.
double strain_of(const Scaling& scaling, const Traffic& traffic) {
  double strain = 0;
  for (const auto& [seen, target] :
       {std::pair{traffic.p95, scaling.p95}, {traffic.p99, scaling.p99}}) {
    if (seen && target) strain = std::max(strain, std::chrono::duration<double>(*seen) / *target);
  }
  return strain;
}

bool has_settled(const Upkeep& upkeep, Time now) {
  int ready = 0;
  for (const Replica& replica : upkeep.deployment.replicas) {
    const bool serves = replica.healthy && !replica.retired_at && !replica.spare_in;
    ready += int{serves && replica.ready_at && now - *replica.ready_at >= time_to_tell};
  }
  return ready >= upkeep.deployment.wanted && now - upkeep.resized_at >= time_to_tell;
}

int needed_for(const ServiceSpec& service, const Upkeep& upkeep, const Traffic& traffic, Time now) {
  const int wanted = upkeep.deployment.wanted;
  const int each =
      service.scaling.queue.value_or(std::min(concurrency_of(service.recipe), usual_queue));
  int needed = (traffic.load + each - 1) / each;
  // No replica makes one request quicker, so there are never more of them than requests.
  if (const double strain = strain_of(service.scaling, traffic); strain > 0) {
    const int step = strain < comfortable ? -1 : strain > 1 && has_settled(upkeep, now) ? 1 : 0;
    needed = std::max(needed, std::min(wanted + step, traffic.load));
  }
  return std::clamp(needed, service.replicas.min, service.replicas.max);
}

}  // namespace

void on_traffic(State& state, const std::string& service, const Traffic& traffic, Time now) {
  const auto spec = state.config->services.find(service);
  if (spec == state.config->services.end()) return;
  Upkeep& upkeep = state.services.at(service);
  int& wanted = upkeep.deployment.wanted;
  int needed = needed_for(spec->second, upkeep, traffic, now);
  if (needed < wanted) {
    upkeep.most_needed = upkeep.slack_since ? std::max(upkeep.most_needed, needed) : needed;
    upkeep.slack_since = upkeep.slack_since.value_or(now);
    if (now - *upkeep.slack_since < spec->second.scaling.idle) return;
    needed = upkeep.most_needed;
  }
  upkeep.slack_since.reset();
  if (std::exchange(wanted, needed) == needed) return;
  upkeep.resized_at = now;
  stir_service(state, service, now);
}

}  // namespace gpuyard::control
