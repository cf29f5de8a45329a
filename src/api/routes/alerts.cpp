// Alerts, their silences, and how the receivers are faring.
#include "api/reader_language.h"
#include "auth/permissions.h"
#include "control/nodes.h"
#include "notify/notifier.h"
#include "notify/wording.h"
#include "os/system.h"

namespace gpuyard::api {
namespace {

using notify::Silence;

constexpr Duration longest_silence = 365 * 24h;

Status require_oversight(const User& user) {
  if (auth::sees_everything(user)) return {};
  return fail(Fault::forbidden,
              "only admins and auditors may look at this, and the role of {} is {}", user.name,
              user.role);
}

Result<std::vector<Silence>> silences_now(const Call& call) {
  return call.pool.store.read(
      [](store::Database& database) { return notify::silences_at(database, os::now()); });
}

Answer list_alerts(Call& call) {
  TRY(require_oversight(call.user));
  const Language language = TRY(reader_language(call));
  const std::int64_t limit = TRY(call.limit());
  const std::int64_t after = TRY(call.query<std::int64_t>("after", INT64_MAX));
  const bool all = TRY(call.query("all", false));
  const auto silences = TRY(silences_now(call));
  std::vector<notify::AlertRecord> records;
  for (const notify::Alert& alert : call.pool.notifier->alerts_before(after, all, limit)) {
    records.push_back({alert, notify::summary_of(alert, language)});
    if (!alert.cleared_at) records.back().silenced_by = silencer_of(alert.trouble, silences);
  }
  const bool more = std::ssize(records) == limit;
  return page_response(call, codec::to_json(records),
                       more ? std::optional(text("{}", records.back().alert.id)) : std::nullopt);
}

Answer list_silences(Call& call) {
  TRY(require_oversight(call.user));
  const std::int64_t limit = TRY(call.limit());
  const std::int64_t after = TRY(call.query<std::int64_t>("after", 0));
  auto silences = TRY(silences_now(call));
  std::erase_if(silences, [&](const Silence& silence) { return silence.id <= after; });
  if (std::ssize(silences) <= limit) return answer(silences);
  silences.resize(limit);
  return page_response(call, codec::to_json(silences), text("{}", silences.back().id));
}

// A slip would leave its maker believing that something is silenced.
Status check_terms(const notify::SilenceTerms& terms, const control::State& state) {
  if (terms.note) TRY(in_field("note", check_name(*terms.note)));
  if (terms.cluster) TRY(in_field("cluster", state.config->get(Kind::cluster, *terms.cluster)));
  if (terms.kind == notify::AlertKind::receiver_failing && (terms.cluster || terms.node))
    return in_field("kind", invalid("a receiver is in no cluster and on no node"));
  if (!terms.node) return {};
  const NodeId id = TRY(in_field("node", control::node_named(state, *terms.node)));
  const Node& node = state.hosts().at(id).node;
  if (terms.cluster.value_or(node.cluster) == node.cluster) return {};
  return in_field("node", invalid("{} is in cluster {}", node.name, node.cluster));
}

std::string subject_of(const Silence& silence) {
  const auto& [kind, cluster, node, note] = silence.terms;
  return text("silence {} (kind {}, cluster {}, node {}, until {})", silence.id,
              kind ? to_text(*kind) : "*", cluster.value_or("*"), node.value_or("*"),
              courier::utc_text(silence.until));
}

Answer create_silence(Call& call) {
  const auto request = TRY(call.body<notify::SilenceRequest>());
  if (request.length < 1s || request.length > longest_silence)
    return in_field("for", invalid("must be from 1s to {}", duration_text(longest_silence)));
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    TRY(check_terms(request.terms, turn.state));
    const Silence wanted{
        .terms = request.terms, .until = turn.now + request.length, .created_by = call.user.name};
    const Silence silence = TRY(notify::add_silence(turn.database, wanted, turn.now));
    return engine::Done{subject_of(silence), codec::to_json(silence)};
  });
}

Answer end_silence(Call& call) {
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    const Silence silence = TRY(notify::end_silence(turn.database, call.placeholders[0], turn.now));
    return engine::Done{subject_of(silence), codec::to_json(silence)};
  });
}

Answer list_receivers(Call& call) {
  TRY(require_oversight(call.user));
  const std::int64_t limit = TRY(call.limit());
  const std::string after = call.query("after").value_or("");
  auto receivers = call.pool.notifier->receivers();
  std::erase_if(receivers, [&](const auto& receiver) { return receiver.name <= after; });
  if (std::ssize(receivers) <= limit) return answer(receivers);
  receivers.resize(limit);
  return page_response(call, codec::to_json(receivers), receivers.back().name);
}

// The command comes first, so that no message goes without its audit row.
Answer test_receiver(Call& call) {
  const std::string& name = call.placeholders[0];
  TRY(call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    TRY(turn.state.config->get(Kind::receiver, name));
    return engine::Done{"Receiver " + name, "{}"};
  }));
  return answer(call.pool.notifier->test(name));
}

}  // namespace

std::vector<Route> alert_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/alerts",
       .id = "listAlerts",
       .summary = "The alerts that are firing, newest first. For admins and auditors.",
       .handle = list_alerts,
       .query = {{"all", "boolean", "those that cleared lately too"}, language_parameter},
       .paged = true,
       .response = type_of<std::vector<notify::AlertRecord>>()},
      {.method = "GET",
       .path = "/api/v1/silences",
       .id = "listSilences",
       .summary = "The silences that are in force. For admins and auditors.",
       .handle = list_silences,
       .paged = true,
       .response = type_of<std::vector<Silence>>()},
      {.method = "POST",
       .path = "/api/v1/silences",
       .id = "createSilence",
       .summary = "Keep the alerts that match from being sent, for a while.",
       .audience = Audience::admins,
       .handle = create_silence,
       .request = type_of<notify::SilenceRequest>(),
       .response = type_of<Silence>(),
       .status = 201},
      {.method = "DELETE",
       .path = "/api/v1/silences/{id}",
       .id = "endSilence",
       .summary = "End a silence now. What it held back and still fires is sent.",
       .audience = Audience::admins,
       .handle = end_silence,
       .response = type_of<Silence>()},
      {.method = "GET",
       .path = "/api/v1/receivers",
       .id = "listReceivers",
       .summary = "How sending to each receiver is faring. For admins and auditors.",
       .handle = list_receivers,
       .paged = true,
       .response = type_of<std::vector<notify::ReceiverRecord>>()},
      {.method = "POST",
       .path = "/api/v1/receivers/{name}/test",
       .id = "testReceiver",
       .summary = "Send a test message now, and wait up to 23 s for the outcome.",
       .audience = Audience::admins,
       .handle = test_receiver,
       .response = type_of<notify::TestResult>()},
  };
}

}  // namespace gpuyard::api
