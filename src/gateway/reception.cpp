#include "gateway/reception.h"

#include "base/text.h"
#include "codec/json_writer.h"
#include "crypto/secrets.h"

namespace gpuyard::gateway {
namespace {

constexpr std::string_view models_path = "/v1/models";
constexpr const char* too_busy = "the server is too busy; try again shortly";

std::string_view bearer_of(const net::Request& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view header = header_in(request.headers, "authorization");
  if (!header.starts_with(scheme) && folded(header.substr(0, scheme.size())) != "bearer ")
    return {};
  return trimmed(header.substr(scheme.size()));
}

tl::unexpected<Complaint> only_by(std::string_view method) {
  return complain({405, "method_not_allowed", text("this route takes {}", method)});
}

}  // namespace

std::shared_ptr<Visit> prepare_visit(const std::shared_ptr<Mailbox>& mailbox, net::Request request,
                                     std::shared_ptr<net::Reply> reply) {
  auto visit = std::make_shared<Visit>(mailbox);
  visit->secret = bearer_of(request);
  if (visit->secret.empty()) {
    reply->send(response_to({401, "invalid_api_key",
                             "this needs a key or a token, as in \"Authorization: Bearer KEY\""}));
    return nullptr;
  }
  if (!visit->claim.resize(request.body.size())) {
    reply->send(
        response_to(overloaded("the gateway holds too many large requests; try again shortly")));
    return nullptr;
  }
  visit->digest = crypto::sha256_hex(visit->secret);
  if (const auto task = task_at(request.path))
    visit->query = Query::read(*task, std::move(request.body));
  visit->request = std::move(request);
  visit->reply = std::move(reply);
  visit->reply->watch(Errand::farewell(mailbox, visit));
  return visit;
}

void Reception::receive(const std::shared_ptr<Visit>& visit) {
  const auto credential = access.known(visit->digest);
  credential ? admit(visit, *credential) : identify(visit);
}

void Reception::receive_own(const std::shared_ptr<Visit>& visit, const Client& client) {
  const auto refuse = [&](const Complaint& complaint) {
    visit->reply->send(response_to(complaint));
  };
  if (!visit->query) return refuse(visit->query.error());
  const std::string& model = (*visit->query)->model();
  const auto station = stations.find(model);
  if (station == stations.end() || station->second->deleted ||
      !is_open_to(station->second->spec, client.team))
    return refuse({404, "model_not_found",
                   text("team {} may use no service {}", client.team, quoted(model))});
  ask_model(desk_, visit, station->second, {client}, *visit->query, 0, "");
}

void Reception::identify(const std::shared_ptr<Visit>& visit) {
  const auto task = [this, visit, mailbox = desk_.mailbox, &store = store_,
                     generation = access.generation()] {
    Result<Credential> found = look_up(store, visit->secret);
    if (!found) return visit->reply->send(response_to(complaint_of(found.error())));
    mailbox->post(
        [this, visit, generation, credential = std::make_shared<Credential>(*std::move(found))] {
          access.learn(visit->digest, credential, generation, Instant::clock::now());
          admit(visit, *credential);
        });
  };
  if (!hooks_.in_background(task)) visit->reply->send(response_to(overloaded(too_busy)));
}

void Reception::admit(const std::shared_ptr<Visit>& visit, const Credential& credential) {
  const auto taken =
      Access::check(*config, credential).and_then([&] { return route(visit, credential); });
  if (!taken) visit->reply->send(response_to(taken.error()));
}

Checked<void> Reception::route(const std::shared_ptr<Visit>& visit, const Credential& credential) {
  const net::Request& request = visit->request;
  if (request.path.starts_with(services_root)) return to_service(visit, credential);
  if (task_at(request.path))
    return request.method == "POST" ? to_model(visit, credential) : only_by("POST");
  if (request.path == models_path || request.path.starts_with(text("{}/", models_path)))
    return request.method == "GET" ? list_models(*visit, credential) : only_by("GET");
  return complain(
      {404, "unknown_url",
       "there are /v1/models, /v1/chat/completions, /v1/completions and /v1/embeddings"});
}

Checked<Pass> Reception::pass_for(const Visit& visit, const Credential& credential,
                                  const std::string& service, Protocol protocol) {
  const std::string team =
      net::percent_decoded(header_in(visit.request.headers, "openai-organization"));
  auto pass = access.pass(*config, credential, team, service, Instant::clock::now());
  if (!pass || config->services.at(service).protocol == protocol) return pass;
  // Else a model's tokens could be had unmetered.
  if (protocol == Protocol::http)
    return complain({404, "unknown_url",
                     text("{} is a model, so ask for it under /v1; a service is reached here if it "
                          "has `protocol: http`",
                          quoted(service))});
  return complain({404, "model_not_found",
                   text("{} is no model; it is reached under /services/", quoted(service)),
                   "model"});
}

Checked<void> Reception::list_models(const Visit& visit, const Credential& credential) {
  codec::JsonWriter out;
  const auto describe = [&](const std::string& name) {
    const Station& station = *stations.at(name);
    out.open('{').key("id").string(name).key("object").string("model");
    out.key("created").integer(unix_seconds(station.deployment->created));
    out.key("owned_by").string(*station.spec.team).close('}');
  };
  const std::string_view rest = std::string_view(visit.request.path).substr(models_path.size());
  if (rest.size() > 1) {
    const std::string name = net::percent_decoded(rest.substr(1));
    if (const auto pass = pass_for(visit, credential, name, Protocol::openai); !pass)
      return complain(pass.error());
    describe(name);
  } else {
    out.open('{').key("object").string("list").key("data").open('[');
    for (const auto& [name, _] : config->services) {
      if (pass_for(visit, credential, name, Protocol::openai)) describe(name);
    }
    out.close(']').close('}');
  }
  visit.reply->send({200, {{"content-type", "application/json"}}, out.take()});
  return {};
}

Checked<void> Reception::to_model(const std::shared_ptr<Visit>& visit,
                                  const Credential& credential) {
  if (!visit->query) return complain(visit->query.error());
  const Query& query = **visit->query;
  auto pass = pass_for(*visit, credential, query.model(), Protocol::openai);
  if (!pass) return complain(pass.error());
  const std::shared_ptr<Allowance> allowance = pass->allowance;
  const std::int64_t set_aside =
      allowance && allowance->counts_tokens() ? query.estimated_tokens() : 0;
  if (allowance) {
    if (auto admitted = allowance->admit(set_aside, Instant::clock::now()); !admitted)
      return admitted;
  }
  if (query.knowledge().empty()) {
    ask_model(desk_, visit, stations.at(query.model()), *std::move(pass), *visit->query, set_aside,
              "");
  } else if (!ground(visit, *std::move(pass), set_aside)) {
    if (allowance) allowance->spend(-set_aside);
    return complain(overloaded(too_busy));
  }
  return {};
}

bool Reception::ground(const std::shared_ptr<Visit>& visit, Pass pass, std::int64_t set_aside) {
  pass.untrusted = false;  // whatever its key says, a stranger never sees a team's passages
  const auto station = stations.at((*visit->query)->model());
  // The station must not end its life on another thread.
  return searches_.add(pass.client.team, [this, visit, pass, set_aside,
                                          weak = std::weak_ptr(station), mailbox = desk_.mailbox,
                                          ground = hooks_.ground] {
    const Query& query = **visit->query;
    const auto found = ground({pass.client, pass.teams, query.knowledge(), query.question()});
    const auto grounded = found ? query.grounded(found->instructions) : nullptr;
    mailbox->post([this, visit, pass, set_aside, weak, found, grounded] {
      searches_.done(pass.client.team);
      const auto still_there = weak.lock();
      if (found && still_there && !still_there->deleted)
        return ask_model(desk_, visit, still_there, pass, grounded, set_aside, found->citations);
      if (pass.allowance) pass.allowance->spend(-set_aside);
      visit->reply->send(response_to(found ? overloaded("the service has just been deleted")
                                           : complaint_of(found.error())));
    });
  });
}

// A name with a slash in it is written with %2F.
Checked<void> Reception::to_service(const std::shared_ptr<Visit>& visit,
                                    const Credential& credential) {
  const std::string_view rest = std::string_view(visit->request.path).substr(services_root.size());
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  const std::string name = net::percent_decoded(rest.substr(0, slash));
  auto pass = pass_for(*visit, credential, name, Protocol::http);
  if (!pass) return complain(pass.error());
  if (pass->allowance) {
    if (auto admitted = pass->allowance->admit(0, Instant::clock::now()); !admitted)
      return admitted;
  }
  relay(desk_, visit, stations.at(name), *std::move(pass),
        slash == rest.size() ? "/" : std::string(rest.substr(slash)));
  return {};
}

}  // namespace gpuyard::gateway
