#include "cli/serve/command.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "cli/job_flags.h"
#include "cli/output.h"
#include "cli/serve/flags.h"
#include "cli/serve/plan.h"
#include "cli/serve/reading.h"
#include "cli/services.h"
#include "cli/settings.h"
#include "codec/yaml.h"

namespace gpuyard::cli {
namespace {

using api::ServiceRecord;
using api::ServiceState;

Result<api::Applied> apply(Session& session, const ServiceSpec& service, const Caller& caller,
                           bool dry_run) {
  const api::ApplyRequest request{.files = {{"serve", codec::to_yaml(document_of(service))}},
                                  .dry_run = dry_run,
                                  .caller = caller};
  const auto reply = session.send("POST", api_path({"apply"}), codec::to_json(request));
  if (!reply) return as_of_a_flag(reply.error());
  return codec::from_json<api::Applied>(*reply);
}

Result<ServiceRecord> record_of(Session& session, const std::string& name) {
  return codec::from_json<ServiceRecord>(TRY(session.get(api_path({"services", name}))));
}

// `--gpus A100` leaves the count to us.
bool counts_cards(const os::Arguments& arguments, const JobSpec& job) {
  return job.gpus && (job.gpus->models.empty() ||
                      narrowed(*arguments.value("gpus")).find(':') != std::string::npos);
}

Result<ServiceSpec> service_asked_for(const os::Arguments& arguments) {
  ServiceSpec service = TRY(service_in(arguments));
  const Recipe& recipe = service.recipe;
  if (!recipe.model && !recipe.job.command && !recipe.job.image) {
    return invalid("say what to serve: gpuyard serve MODEL, or gpuyard serve --name NAME -- CMD");
  }
  if (!arguments.value("name")) {
    if (!recipe.model) return invalid("give the service a --name");
    service.name = name_after(*recipe.model);
  }
  TRY(in_field("--name", check_name(service.name)));
  return service;
}

// Fails if it is no use waiting. `old_news` is a rollback from before this command.
Result<bool> is_up(const ServiceRecord& record, const std::optional<std::string>& old_news) {
  if (record.rolled_back && record.rolled_back != old_news)
    return fail(Fault::conflict, "{}", *record.rolled_back);
  if (record.state == ServiceState::failing) {
    return fail(Fault::conflict,
                "{0} does not come up. It is tried again until you mend it, or run: gpuyard delete "
                "service {1}",
                record.name, to_text(JobCommand{{record.name}}));
  }
  if (record.state == ServiceState::updating) return false;
  return record.ready > 0 || record.wanted == 0;
}

std::string progress_of(const ServiceRecord& record) {
  for (const api::ReplicaRecord& replica : record.replicas) {
    if (replica.revision != record.revision) continue;
    if (replica.state == api::ReplicaState::queued && replica.reason)
      return text("replica {} waits: {}", replica.job, *replica.reason);
    if (replica.state == api::ReplicaState::starting) {
      return text("replica {0} is starting on {1}; for its log: gpuyard logs -f {0}", replica.job,
                  replica.node.value_or("a node"));
    }
  }
  return "";
}

Result<ServiceRecord> wait_for(Session& session, const ServiceSpec& service,
                               const std::optional<std::string>& old_news) {
  const Duration began = os::uptime();
  std::string told;
  for (;;) {
    ServiceRecord record = TRY(record_of(session, service.name));
    const Result<bool> up = is_up(record, old_news);
    if (!up && record.setback) {
      const std::string setback = setback_text(session, *record.setback);
      for (const auto line : split(trimmed(setback), '\n')) os::tell(line);
    }
    if (TRY(Result<bool>(up))) return record;
    if (const std::string now = progress_of(record); !now.empty() && now != told)
      os::tell("gpuyard: " + (told = now));
    const Duration waited = os::uptime() - began;
    if (waited > service.ready_within + 1min) {
      return fail(Fault::conflict,
                  "{} is not ready after {}, and goes on trying; see gpuyard services",
                  service.name, rough_duration(waited));
    }
    std::this_thread::sleep_for(std::clamp<Duration>(waited / 10, 50ms, 2s));
  }
}

std::string usage_text(const Session& session, const ServiceSpec& service,
                       const ServiceRecord& record) {
  const auto word = [](const std::string& raw) { return to_text(JobCommand{{raw}}); };
  std::string call = word(record.url);
  if (service.protocol == Protocol::openai) {
    codec::JsonWriter body;
    body.open('{').key("model").string(service.name);
    if (service.recipe.embeddings) {
      body.key("input").string("Hello");
    } else {
      body.key("messages").literal(R"([{"role":"user","content":"Hello"}])");
    }
    call =
        text("{} \\\n       -H 'Content-Type: application/json' -d {}",
             word(record.url + (service.recipe.embeddings ? "/embeddings" : "/chat/completions")),
             word(body.close('}').take()));
  }
  return text(
      "{} is {} at {}\nCall it with your own token, or a key from `gpuyard key create`:\n"
      "  curl -H \"Authorization: Bearer $KEY\"{} \\\n       {}\n",
      service.name, record.state, record.url,
      session.ca_file() ? " --cacert " + word(*session.ca_file()) : "", call);
}

// Typed, and with only the fields of the printed document.
void write_document(const ServiceSpec& service, codec::JsonWriter& out) {
  const codec::Value shown = document_of(service);
  ServiceSpec copy = service;
  out.open('{').key("kind").string("Service");
  for (const codec::Field& field : describe(codec::Tag<ServiceSpec>{}).fields()) {
    if (shown.find(field.name) != nullptr)
      field.type().write(field.locate(&copy), out.key(field.name));
  }
  out.close('}');
}

// Leaves the object open.
codec::JsonWriter json_of(const ServePlan& plan) {
  codec::JsonWriter out;
  write_document(plan.service, out.open('{').key("service"));
  out.key("model").literal(codec::to_json(plan.facts)).key("memory");
  if (const auto& memory = plan.memory) {
    out.open('{').key("weight_bytes").integer(memory->weights.count);
    out.key("cache_bytes").integer(memory->cache.count);
    out.key("working_bytes").integer(memory->working.count).close('}');
  } else {
    out.null();
  }
  out.key("reasons").literal(codec::to_json(plan.reasons));
  return out;
}

std::string reasons_text(const ServePlan& plan, std::string_view before) {
  std::string out;
  for (const std::string& reason : plan.reasons) out += text("{}{}\n", before, printable(reason));
  return out;
}

Result<int> serve(const os::Arguments& arguments) {
  ServePlan plan{TRY(service_asked_for(arguments))};
  const Caller caller = caller_of(arguments);
  Session session = TRY(Session::open());
  const Trial trial = [&](const ServiceSpec& service) {
    return apply(session, service, caller, /*dry_run=*/true).map([](const api::Applied&) {});
  };
  if (plan.service.recipe.model) {
    const bool counted = counts_cards(arguments, plan.service.recipe.job);
    plan = TRY(plan_model(session, plan.service, counted, trial));
  } else {
    TRY(trial(plan.service));
  }
  const ServiceSpec& service = plan.service;
  const bool json = arguments.on("json");
  if (arguments.on("dry-run")) {
    os::print(json ? codec::indented(json_of(plan).close('}').take())
                   : reasons_text(plan, "# ") + codec::to_yaml(document_of(service)));
    return 0;
  }

  const auto before = record_of(session, service.name);
  const api::Applied applied = TRY(apply(session, service, caller, /*dry_run=*/false));
  if (!json)
    os::print(reasons_text(plan, "") +
              settings_text(applied.settings, /*dry_run=*/false, before.has_value()));
  tell_warnings(applied.warnings);
  const ServiceRecord record =
      TRY(arguments.on("detach")
              ? record_of(session, service.name)
              : wait_for(session, service, before ? before->rolled_back : std::nullopt));
  codec::JsonWriter out = json_of(plan);
  out.key("effect").string(to_text(applied.settings.at(0).effect));
  out.key("state").string(to_text(record.state)).key("url").string(record.url);
  os::print(json ? codec::indented(out.close('}').take()) : usage_text(session, service, record));
  return 0;
}

std::vector<os::Flag> serve_flags() {
  std::vector<os::Flag> flags = service_flags();
  flags.insert(flags.end(),
               {inherit_env_flag(),
                {"detach", "", "do not wait until a replica is ready"},
                {"dry-run", "", "print the document and its reasons, and change nothing"},
                json_flag()});
  return flags;
}

}  // namespace

os::Command serve_command() {
  return {.name = "serve",
          .summary = "Serve a model, on a slice or the cards that it needs; or any command.",
          .operands = "MODEL [-- ENGINE-FLAGS...] | --name NAME -- CMD...",
          .max_operands = 1,
          .takes_program = true,
          .flags = serve_flags,
          .run = serve};
}

}  // namespace gpuyard::cli
