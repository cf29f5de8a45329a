#include "sched/yard.h"

#include <algorithm>

namespace gpuyard::sched {
namespace {

// A job without cards takes its turn too, as if this many processors were a card.
constexpr std::int64_t cpus_a_card = 16;

Cards weight_of(const Tenant& tenant) {
  if (tenant.charge.cards > Cards{}) return tenant.charge.cards;
  Cpus cpus;
  for (const Member& member : tenant.members) cpus += member.cpus;
  return part_of_card(cpus.count, whole_cpus(cpus_a_card).count);
}

}  // namespace

void Yard::refile(const Tenant& tenant) {
  for (const Member& member : tenant.members) fleet.refile(hosts.at(member.node_id));
}

void Yard::move_in(const Rules& rules, Tenant tenant, Time now) {
  const auto [entry, fresh] = tenants.emplace(tenant.job, std::move(tenant));
  INVARIANT(fresh);
  const Tenant& placed = entry->second;
  for (const Member& member : placed.members) hosts.at(member.node_id).take({&placed, &member});
  refile(placed);
  if (const NodeId first = placed.members.front().node_id; placed.service)
    replicas[*placed.service][placed.job] = {first, hosts.at(first).node.cluster};
  books.enter(rules, placed);
  shares.change(placed.party().team, placed.party().user, weight_of(placed), now);
}

void Yard::move_out(const Rules& rules, const JobId& job, Time now) {
  const Tenant& tenant = tenants.at(job);
  for (const Member& member : tenant.members) hosts.at(member.node_id).release(tenant);
  refile(tenant);
  books.strike(rules, tenant);
  shares.change(tenant.party().team, tenant.party().user, Cards{} - weight_of(tenant), now);
  if (tenant.service) {
    const auto siblings = replicas.find(*tenant.service);
    siblings->second.erase(job);
    if (siblings->second.empty()) replicas.erase(siblings);
  }
  tenants.erase(job);
}

int Yard::replicas_on(std::string_view service, NodeId node) const {
  const auto found = replicas.find(service);
  if (found == replicas.end()) return 0;
  return static_cast<int>(std::ranges::count_if(
      found->second, [&](const auto& one) { return one.second.node == node; }));
}

void Yard::expect(const JobId& job, const Member& member) {
  Host& host = hosts.at(member.node_id);
  host.expected.emplace(job, member);
  fleet.refile(host);
}

void Yard::expect_no_more(const JobId& job, NodeId node) {
  const auto host = hosts.find(node);
  if (host == hosts.end()) return;
  host->second.expected.erase(job);
  fleet.refile(host->second);
}

void Yard::reserve(Reservation reservation) {
  const JobId job = reservation.seniority.job;
  const Reservation& placed = reservations.emplace(job, std::move(reservation)).first->second;
  holders[placed.slot] = &placed;
  for (const auto& [id, _] : placed.spare) {
    Host& host = hosts.at(id);
    INVARIANT(std::exchange(host.reservation, &placed) == nullptr);
    fleet.refile(host);
  }
}

std::optional<Reservation> Yard::unreserve(const JobId& job) {
  auto gone = reservations.extract(job);
  if (!gone) return std::nullopt;
  holders.erase(gone.mapped().slot);
  for (const auto& [id, _] : gone.mapped().spare) {
    Host& host = hosts.at(id);
    host.reservation = nullptr;
    fleet.refile(host);
  }
  return std::move(gone.mapped());
}

Scopes scopes_of(const Yard& yard, const Member& member) {
  const Host& host = yard.hosts.at(member.node_id);
  if (member.devices.empty())
    return host.groups().empty() ? Scopes() : host.groups().front().scopes;
  for (const CardGroup& group : host.groups()) {
    for (const std::size_t card : group.cards) {
      if (host.node.inventory.devices[card].uuid == member.devices.front().uuid)
        return group.scopes;
    }
  }
  return {model_key(member.devices.front().model), "*"};
}

Course course_of(const Demand& demand, Time start, std::optional<Duration> run) {
  if (!demand.task) return {};
  const Task& task = *demand.task;
  Course course{.from = start + (task.has_run && demand.checkpoint ? task.restart : 0s),
                .left = task.left};
  if (run <= 0s) return course;
  course.rate = task.left / std::chrono::duration<double>(*run).count();
  course.end = course.from + *run;
  return course;
}

Tenant tenant_of(const Yard& yard, const JobId& job, const Demand& demand,
                 std::vector<Member> members, Time since) {
  Tenant tenant{.job = job,
                .members = std::move(members),
                .charge = {demand.party},
                .checkpoint = demand.checkpoint,
                .grace = demand.grace,
                .since = since,
                .ends_by = demand.ends_by(since),
                .service = demand.service};
  Charge& charge = tenant.charge;
  charge.scopes = scopes_of(yard, tenant.members.front());
  for (const Member& member : tenant.members) {
    const Inventory& inventory = yard.hosts.at(member.node_id).node.inventory;
    const Cards cards = cards_of(member);
    const Cards most =
        std::max({cards, worth(inventory, member.cpus), worth(inventory, member.memory)});
    tenant.overreaches = tenant.overreaches || most > cards;
    charge.cards += cards;
    charge.footprint += demand.party.borrow ? cards : most;
  }
  return tenant;
}

}  // namespace gpuyard::sched
