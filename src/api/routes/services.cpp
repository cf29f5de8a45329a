// Looking at services, scaling and restarting them; and the tunnels to their replicas.
#include "api/route.h"
#include "api/service_lookup.h"
#include "api/service_records.h"
#include "base/text.h"
#include "control/advance.h"
#include "control/ownership.h"
#include "control/revisions.h"
#include "control/settings.h"
#include "net/upgrade.h"
#include "protocol/tunnel.h"

namespace gpuyard::api {
namespace {

// Made off the engine's thread, and used on it.
class Recorder {
 public:
  explicit Recorder(const Call& call)
      : call_(call), url_(call.pool.public_url()), figures_(call.pool.gateway.figures()) {
    call.pool.gateway.settle();
  }

  Result<ServiceRecord> of(const ServiceSpec& service, const engine::Turn& turn) {
    if (tokens_.empty()) tokens_ = TRY(store::tokens_served(turn.database));
    ServiceRecord record = record_of(turn.state, service, call_.user, figures_[service.name],
                                     tokens_[service.name], turn.now);
    record.url = service.protocol == Protocol::openai
                     ? url_ + "/v1"
                     : text("{}/services/{}/", url_, net::percent_encoded(service.name));
    return record;
  }

 private:
  const Call& call_;
  std::string url_;
  ByName<gateway::Figures> figures_;
  ByName<std::int64_t> tokens_;
};

Answer list(Call& call) {
  const std::int64_t limit = TRY(call.limit());
  const std::string after = call.query("after").value_or("");
  Recorder recorder(call);
  std::vector<ServiceRecord> records;
  TRY(call.pool.engine.run([&](engine::Turn& turn) -> Status {
    control::advance(turn.state, turn.now);  // a replica may have ended in this very turn
    const auto& services = turn.state.config->services;
    for (auto at = services.upper_bound(after); at != services.end() && std::ssize(records) < limit;
         ++at) {
      if (is_known_to(call.user, at->second)) records.push_back(TRY(recorder.of(at->second, turn)));
    }
    return {};
  }));
  const bool more = std::ssize(records) == limit;
  return page_response(call, codec::to_json(records),
                       more ? std::optional(records.back().name) : std::nullopt);
}

Result<ServiceRecord> shown(const Call& call, Recorder& recorder, engine::Turn& turn) {
  control::advance(turn.state, turn.now);
  return recorder.of(*TRY(named_service(call, *turn.state.config)), turn);
}

Answer get(Call& call) {
  Recorder recorder(call);
  return answer(
      TRY(call.pool.engine.run([&](engine::Turn& turn) { return shown(call, recorder, turn); })));
}

Answer change(Call& call, const std::function<Status(ServiceSpec, engine::Turn&)>& make) {
  Recorder recorder(call);
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    const ServiceSpec service = *TRY(named_service(call, *turn.state.config));
    TRY(control::may_act_for(call.user, *service.team));
    TRY(make(service, turn));
    const ServiceRecord record = TRY(shown(call, recorder, turn));
    return engine::Done{
        text("Service {} ({} to {} replicas)", service.name, record.range.min, record.range.max),
        codec::to_json(record)};
  });
}

Answer scale(Call& call) {
  const auto request = TRY(call.body<ScaleRequest>());
  return change(call, [&](ServiceSpec service, engine::Turn& turn) -> Status {
    service.replicas = request.replicas;
    TRY(check(service));
    control::put_settings(turn.state, {service}, turn.now);
    return {};
  });
}

Answer restart(Call& call) {
  return change(call, [&](const ServiceSpec& service, engine::Turn& turn) -> Status {
    control::deploy(turn.state, service.name,
                    turn.state.services.at(service.name).deployment.revision, turn.now);
    return {};
  });
}

Answer open_tunnel(Call& call) {
  TRY(net::check_upgrade(call.request, protocol::tunnel_protocol));
  call.pool.gateway.attach(call.node.id,
                           TRY(net::grant_upgrade(*call.reply, protocol::tunnel_protocol)));
  return std::nullopt;
}

}  // namespace

std::vector<Route> service_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/services",
       .id = "listServices",
       .summary = "The services that the caller's teams may use, by name.",
       .handle = list,
       .paged = true,
       .response = type_of<std::vector<ServiceRecord>>()},
      {.method = "GET",
       .path = "/api/v1/services/{name}",
       .id = "getService",
       .summary = "One service, with its replicas and its figures.",
       .handle = get,
       .response = type_of<ServiceRecord>()},
      {.method = "POST",
       .path = "/api/v1/services/{name}/scale",
       .id = "scaleService",
       .summary = "Change the `replicas` of its document.",
       .handle = scale,
       .request = type_of<ScaleRequest>(),
       .response = type_of<ServiceRecord>()},
      {.method = "POST",
       .path = "/api/v1/services/{name}/restart",
       .id = "restartService",
       .summary = "Replace its replicas, as an update would.",
       .handle = restart,
       .response = type_of<ServiceRecord>()},
      {.method = "GET",
       .path = protocol::tunnel_path,
       .id = "openTunnel",
       .summary = "A node's way in for the gateway. Send \"Upgrade: gpuyard-tunnel/1\".",
       .audience = Audience::nodes,
       .handle = open_tunnel,
       .status = 101,
       .media_type = "application/octet-stream"},
  };
}

}  // namespace gpuyard::api
