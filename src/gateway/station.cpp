#include "gateway/station.h"

#include <algorithm>

namespace gpuyard::gateway {
namespace {

constexpr std::size_t most_holders = 32'768;
// A conversation stays with its replica until that has twice the load of the best, and so many.
constexpr int loyalty = 4;

bool may_serve(const Backend& backend, const Wish& wish) {
  return !backend.replica.retired_at && (backend.trusted || wish.untrusted) && backend.is_healthy();
}

}  // namespace

void Station::update(std::shared_ptr<const Deployment> next, Instant now) {
  deployment = std::move(next);
  told_.clear();
  auto before = std::exchange(backends_, {});
  if (!deployment) return;
  for (const Replica& replica : deployment->replicas) {
    if (!replica.attempt) continue;
    std::shared_ptr<Backend>& backend = backends_[*replica.attempt] = before[*replica.attempt];
    if (!backend) {
      backend = std::make_shared<Backend>(lines_, replica, now);
      backend->node_name = engine_.identity_of(replica.node).value_or(Node{}).name;
    }
    backend->replica = replica;
  }
}

void Station::configure(const Config& config) {
  const auto found = deployment ? config.services.find(deployment->name) : config.services.end();
  const bool was_deleted = std::exchange(deleted, found == config.services.end());
  if (!deleted && was_deleted) statistics = {};  // they were a namesake's
  if (!deleted) spec = found->second;
  for (const auto& [_, backend] : backends_) {
    const auto cluster = config.clusters.find(backend->replica.cluster);
    backend->trusted = cluster != config.clusters.end() && !untrusted(cluster->second.supply);
  }
}

// The same chat again is spread like any other: it is a later turn that gains by staying.
std::optional<JobId> Station::holder_of(const Wish& wish) const {
  if (wish.prefixes.size() < 2) return std::nullopt;
  for (auto prefix = wish.prefixes.rbegin() + 1; prefix != wish.prefixes.rend(); ++prefix) {
    for (const auto* holders : {&holders_, &older_holders_}) {
      if (const auto found = holders->find(*prefix ^ wish.salt); found != holders->end())
        return found->second;
    }
  }
  return std::nullopt;
}

void Station::remember(const Wish& wish, const JobId& holder) {
  if (holders_.size() >= most_holders) older_holders_ = std::exchange(holders_, {});
  for (const std::size_t prefix :
       wish.prefixes.last(std::min<std::size_t>(wish.prefixes.size(), 2)))
    holders_[prefix ^ wish.salt] = holder;
}

std::shared_ptr<Backend> Station::choose(const Wish& wish, Instant now) {
  std::vector<const std::shared_ptr<Backend>*> open;
  double fastest = 0;
  int on_duty = 0;
  for (const auto& [_, backend] : backends_) {
    if (!may_serve(*backend, wish)) continue;
    on_duty += int{!backend->replica.spare_in};
    fastest = std::max(fastest, backend->speed(now).value_or(0));
    if (backend->in_flight < backend->replica.concurrency) open.push_back(&backend);
  }
  if (open.empty()) return nullptr;
  const bool spares_rest = on_duty >= deployment->wanted;
  const auto rank = [&](const std::shared_ptr<Backend>* one) {
    const Backend& backend = **one;
    // One that has not been measured counts as the fastest, so that it soon is.
    const double speed = backend.speed(now).value_or(fastest > 0 ? fastest : 1);
    return std::tuple(backend.replica.job == wish.rather_not,
                      spares_rest && backend.replica.spare_in, (backend.in_flight + 1) / speed,
                      backend.requests);
  };
  const auto* best = std::ranges::min(open, {}, rank);
  if (backends_.size() == 1) return *best;
  if (const auto holder = holder_of(wish); holder && holder != wish.rather_not) {
    const auto own =
        std::ranges::find_if(open, [&](const auto* one) { return (*one)->replica.job == holder; });
    if (own != open.end() && (**own)->in_flight <= 2 * (*best)->in_flight + loyalty) best = *own;
  }
  remember(wish, (*best)->replica.job);
  return *best;
}

bool Station::has_other_than(const Backend& backend, const Wish& wish) const {
  return std::ranges::any_of(backends_, [&](const auto& other) {
    return other.second.get() != &backend && may_serve(*other.second, wish);
  });
}

std::optional<std::string> Station::hopeless_for(const Wish& wish) const {
  if (deleted) return "has been deleted";
  if (spec.replicas.max == 0) return "is stopped: its `replicas` is 0";
  if (std::ranges::any_of(backends_, [&](const auto& one) { return may_serve(*one.second, wish); }))
    return std::nullopt;
  if (deployment->failing()) return "fails to start; its team sees why with `gpuyard services`";
  const auto is_a_strangers = [&](const Replica& replica) {
    return replica.attempt && !backends_.at(*replica.attempt)->trusted && !replica.retired_at &&
           replica.healthy;
  };
  if (!wish.untrusted && deployment->wanted > 0 &&
      std::ranges::all_of(deployment->replicas, is_a_strangers) && !deployment->replicas.empty())
    return "runs only on cafe or pc supply, which this request may not use";
  return std::nullopt;
}

Station::News Station::tend(Instant now, bool whole_second, const Histogram& waits) {
  News news;
  if (whole_second) told_.clear();  // in case a commit failed
  for (const auto& [_, backend] : backends_) {
    backend->tend(now);
    const Replica& replica = backend->replica;
    const std::pair seen(backend->is_healthy(), replica.retired_at && backend->in_flight == 0);
    const auto told = told_.try_emplace(replica.job, replica.healthy, replica.drained).first;
    if (std::exchange(told->second, seen) != seen)
      news.replicas.push_back({replica.job, seen.first, seen.second});
  }
  if (deleted || spec.replicas.min == spec.replicas.max) return news;
  const int load = in_flight + static_cast<int>(waiting.size());
  if (whole_second) {
    const Traffic traffic = statistics.close_second(load, waits);
    if (traffic.load > 0 || deployment->wanted > spec.replicas.min) news.traffic = traffic;
  } else if (load > 0 && deployment->wanted == 0) {
    news.traffic = {1};
  }
  return news;
}

Figures Station::figures(Instant now) const {
  Figures figures = statistics.figures(now);
  figures.in_flight = in_flight;
  figures.waiting = static_cast<int>(waiting.size());
  for (const auto& [id, backend] : backends_)
    figures.replicas[id.job] = {backend->in_flight, backend->requests, backend->speed(now)};
  return figures;
}

}  // namespace gpuyard::gateway
