// Nodes and their cards.
#include "control/nodes.h"

#include "api/card_map.h"
#include "api/compression.h"
#include "api/route.h"
#include "auth/permissions.h"
#include "control/burn_ins.h"
#include "reports/capacity.h"
#include "reports/node_records.h"

namespace gpuyard::api {
namespace {

using reports::GpuRecord;
using reports::NodeRecord;

// Pages through the nodes by name. A node's items are never split, so a page may run over its
// limit.
template <class Item, class Add>
Answer list_by_node(const Call& call, Add add) {
  const std::int64_t limit = TRY(call.limit());
  std::vector<Item> items;
  std::optional<std::string> next;
  TRY(call.pool.engine.run([&](engine::Turn& turn) -> Status {
    if (const auto only = call.query("node")) {
      add(turn.state, turn.state.hosts().at(TRY(control::node_named(turn.state, *only))), items);
      return Status();
    }
    const auto& ids = turn.state.node_ids();
    for (auto at = ids.upper_bound(call.query("after").value_or("")); at != ids.end() && !next;) {
      add(turn.state, turn.state.hosts().at(at->second), items);
      const std::string& name = (at++)->first;
      if (std::ssize(items) >= limit && at != ids.end()) next = name;
    }
    return Status();
  }));
  return page_response(call, codec::to_json(items), next);
}

Answer list_nodes(Call& call) {
  return list_by_node<NodeRecord>(call, [](const auto& state, const auto& host, auto& items) {
    items.push_back(reports::record_of(state, host));
  });
}

// Who uses a card from outside concerns everyone, but not what anybody runs.
void hide_processes(Device& card) {
  if (!card.readings.processes) return;
  for (CardProcess& process : *card.readings.processes) {
    process.name.reset();
    if (!process.outside) process.user.reset();
  }
}

Answer list_gpus(Call& call) {
  return list_by_node<GpuRecord>(call, [&](const auto& state, const auto& host, auto& items) {
    for (GpuRecord& card : reports::cards_of(state, host)) {
      for (reports::Holder& holder : card.holders) {
        if (!auth::may_see(call.user, *holder.user, holder.team)) holder.user = holder.name = {};
      }
      if (!auth::sees_everything(call.user)) hide_processes(card.device);
      items.push_back(std::move(card));
    }
  });
}

Answer capacity(Call& call) {
  return answer(TRY(call.pool.engine.run([](engine::Turn& turn) -> Result<reports::Capacity> {
    return reports::capacity_of(turn.state.view(turn.now));
  })));
}

Answer overview(Call& call) {
  const auto drawn = TRY(call.pool.card_map->latest());
  const bool packed = accepts_gzip(call.request);
  net::Response response = json_response(packed ? drawn->gzipped : drawn->json);
  if (packed) response.headers["content-encoding"] = "gzip";
  return response;
}

Answer show(Call& call) {
  return answer(TRY(call.pool.engine.run([&](engine::Turn& turn) -> Result<NodeRecord> {
    const NodeId id = TRY(control::node_named(turn.state, call.placeholders[0]));
    return reports::record_of(turn.state, turn.state.hosts().at(id));
  })));
}

// Answers with the node as the change leaves it, or as it last was.
Answer change_node(const Call& call, const std::function<Status(engine::Turn&, NodeId)>& change) {
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    const control::State& state = turn.state;
    const NodeId id = TRY(control::node_named(state, call.placeholders[0]));
    NodeRecord record = reports::record_of(state, state.hosts().at(id));
    TRY(change(turn, id));
    if (state.hosts().contains(id)) record = reports::record_of(state, state.hosts().at(id));
    return engine::Done{record.name, codec::to_json(record)};
  });
}

Answer drain(Call& call) {
  const auto request = TRY(call.body<DrainRequest>());
  if (request.note) TRY(in_field("note", check_name(*request.note)));
  return change_node(call, [&](engine::Turn& turn, NodeId id) {
    const Drain drain{request.by ? std::optional(turn.now + *request.by) : std::nullopt,
                      request.note};
    control::drain_node(turn.state, id, drain, request.evict, turn.now);
    return Status();
  });
}

Answer resume(Call& call) {
  return change_node(call, [](engine::Turn& turn, NodeId id) {
    control::resume_node(turn.state, id, turn.now);
    return Status();
  });
}

Answer check(Call& call) {
  const auto request = TRY(call.body<CheckRequest>());
  return change_node(call, [&](engine::Turn& turn, NodeId id) {
    const Node& node = turn.state.hosts().at(id).node;
    const Duration usual =
        node.burn_in_due
            ? node.burn_in_due->duration
            : turn.state.config->clusters.at(node.cluster).burn_in.value_or(usual_burn_in);
    return control::ask_for_burn_in(turn.state, id, request.time.value_or(usual), turn.now);
  });
}

Answer cancel_check(Call& call) {
  return change_node(call, [](engine::Turn& turn, NodeId id) {
    return control::cancel_burn_in(turn.state, id, turn.now);
  });
}

Answer remove(Call& call) {
  const bool force = TRY(call.query("force", false));
  return change_node(call, [&](engine::Turn& turn, NodeId id) {
    return control::remove_node(turn.state, id, force, turn.now);
  });
}

}  // namespace

std::vector<Route> node_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/nodes",
       .id = "listNodes",
       .summary = "The nodes, by name.",
       .handle = list_nodes,
       .paged = true,
       .response = type_of<std::vector<NodeRecord>>()},
      {.method = "GET",
       .path = "/api/v1/gpus",
       .id = "listGpus",
       .summary = "Every card, with its node and its holders.",
       .handle = list_gpus,
       .query = {{"node", "string", "only this node's"}},
       .paged = true,
       .response = type_of<std::vector<GpuRecord>>()},
      {.method = "GET",
       .path = "/api/v1/capacity",
       .id = "getCapacity",
       .summary = "Free cards, beside those usable by jobs of 1, 2, 4 and 8 cards.",
       .handle = capacity,
       .response = type_of<reports::Capacity>()},
      {.method = "GET",
       .path = "/api/v1/overview",
       .id = "getOverview",
       .summary = "Every card in brief, with the capacity and the queue. It may be a second old.",
       .handle = overview,
       .response = type_of<Overview>()},
      {.method = "GET",
       .path = "/api/v1/nodes/{node}",
       .id = "getNode",
       .summary = "One node.",
       .handle = show,
       .response = type_of<NodeRecord>()},
      {.method = "POST",
       .path = "/api/v1/nodes/{node}/drain",
       .id = "drainNode",
       .summary = "Let running jobs end, and start no more.",
       .audience = Audience::admins,
       .handle = drain,
       .request = type_of<DrainRequest>(),
       .response = type_of<NodeRecord>()},
      {.method = "POST",
       .path = "/api/v1/nodes/{node}/resume",
       .id = "resumeNode",
       .summary = "End a drain.",
       .audience = Audience::admins,
       .handle = resume,
       .response = type_of<NodeRecord>()},
      {.method = "POST",
       .path = "/api/v1/nodes/{node}/check",
       .id = "checkNode",
       .summary = "Let its jobs end, then load all its cards. The result appears as `burn_in`.",
       .audience = Audience::admins,
       .handle = check,
       .request = type_of<CheckRequest>(),
       .response = type_of<NodeRecord>()},
      {.method = "DELETE",
       .path = "/api/v1/nodes/{node}/check",
       .id = "cancelNodeCheck",
       .summary = "End a check that is due or running.",
       .audience = Audience::admins,
       .handle = cancel_check,
       .response = type_of<NodeRecord>()},
      {.method = "DELETE",
       .path = "/api/v1/nodes/{node}",
       .id = "removeNode",
       .summary = "Take a node out of the pool, and revoke its identity.",
       .audience = Audience::admins,
       .handle = remove,
       .query = {{"force", "boolean", "even if it is running jobs"}},
       .response = type_of<NodeRecord>()},
  };
}

}  // namespace gpuyard::api
