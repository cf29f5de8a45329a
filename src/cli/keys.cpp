// key create, list and revoke, and prompts.
#include <algorithm>

#include "api/service_records.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace gpuyard::cli {
namespace {

Result<int> create(const os::Arguments& arguments) {
  const auto count = [](std::string_view word) { return parse_integer(word, 1, INT64_MAX); };
  api::KeyRequest request{arguments.value("team"), arguments.value("note"),
                          TRY(arguments.parsed("expires", parse_duration))};
  KeyTerms& terms = request.terms;
  for (const std::string& given : arguments.values("models")) {
    for (const std::string_view model : split(given, ','))
      terms.models.emplace_back(trimmed(model));
  }
  terms.requests_per_minute = TRY(arguments.parsed("requests-per-minute", count));
  terms.tokens_per_minute = TRY(arguments.parsed("tokens-per-minute", count));
  terms.tokens = TRY(arguments.parsed("tokens", count));
  terms.untrusted = arguments.on("untrusted");
  terms.log_prompts = arguments.on("log-prompts");
  const std::string json =
      TRY(TRY(Session::open()).send("POST", api_path({"keys"}), codec::to_json(request)));
  return print_record<api::IssuedKey>(arguments, json, [](const api::IssuedKey& issued) {
    os::tell(text("Key {} of team {} is shown only this once. Its base URL is {}", issued.record.id,
                  issued.record.team, issued.url));
    return printable(issued.key) + "\n";
  });
}

std::string state_of(const ApiKey& key) {
  if (key.revoked_at) return "revoked";
  if (key.expires_at && *key.expires_at <= os::now()) return "expired";
  return key.terms.tokens && key.tokens_used >= *key.terms.tokens ? "used up" : "valid";
}

std::string terms_text(const KeyTerms& terms) {
  std::vector<std::string> parts;
  if (!terms.models.empty()) parts.push_back("only " + joined(terms.models, " and "));
  if (terms.requests_per_minute)
    parts.push_back(counted(*terms.requests_per_minute, "request") + " a minute");
  if (terms.tokens_per_minute)
    parts.push_back(counted(*terms.tokens_per_minute, "token") + " a minute");
  if (terms.tokens) parts.push_back(counted(*terms.tokens, "token") + " in all");
  if (terms.untrusted) parts.emplace_back("untrusted replicas too");
  if (terms.log_prompts) parts.emplace_back("prompts are logged");
  return parts.empty() ? "-" : joined(parts, ", ");
}

Result<int> list(const os::Arguments& arguments) {
  auto keys = TRY(TRY(Session::open()).records<ApiKey>(api_path({"keys"})));
  std::erase_if(keys, [&](const ApiKey& key) {
    return !arguments.on("all") && (state_of(key) == "revoked" || state_of(key) == "expired");
  });
  std::ranges::sort(keys, {}, &ApiKey::created_at);
  Table table({"ID", "TEAM", "BY", "STATE", "EXPIRES", "TOKENS USED", "TERMS", "NOTE"});
  for (const ApiKey& key : keys) {
    table.add({key.id, key.team, key.created_by, state_of(key), moment(key.expires_at),
               cell(key.tokens_used), terms_text(key.terms), key.note.value_or("")});
  }
  os::print(arguments.on("json") ? codec::indented(codec::to_json(keys)) : table.render());
  return 0;
}

Result<int> revoke(const os::Arguments& arguments) {
  Session session = TRY(Session::open());
  for (const std::string& id : arguments.operands) {
    TRY(session.send("DELETE", api_path({"keys", id})));
    os::print(text("Key {} revoked\n", printable(id)));
  }
  return 0;
}

std::string prompts_text(const std::vector<store::Prompt>& prompts) {
  std::string out;
  for (const store::Prompt& one : prompts) {
    out += printable(
        text("{}  {}  {}", moment(one.at), one.service, one.key ? "key " + *one.key : one.user));
    out += text("\n> {}\n{}\n\n", printable(one.request), printable_lines(one.answer));
  }
  return out.empty() ? "No prompts are logged.\n" : out;
}

Result<int> prompts(const os::Arguments& arguments) {
  return print_list<store::Prompt>(arguments, api_path({"teams", arguments.operands[0], "prompts"}),
                                   {}, prompts_text);
}

std::vector<os::Flag> create_flags() {
  return {{"team", "NAME", "that pays; left out: your only team"},
          {"models", "NAME,...", "left out: all that the team may use"},
          {"requests-per-minute", "N", "left out: no limit"},
          {"tokens-per-minute", "N", "in and out together"},
          {"tokens", "N", "in all"},
          {"expires", "DURATION", "left out: never"},
          {"untrusted", "", "replicas on cafe and pc supply may answer it too"},
          {"log-prompts", "", "for leads: keep its requests and their answers for 30 days"},
          {"note", "TEXT", "shown by `key list`"},
          json_flag()};
}

std::vector<os::Flag> list_flags() {
  return {{"all", "", "expired and revoked ones too", 'a'}, json_flag()};
}

}  // namespace

Commands key_commands() {
  return {{.name = "key create",
           .summary = "Make a team's key to the gateway.",
           .flags = create_flags,
           .run = create},
          {.name = "key list",
           .summary = "List keys, with the tokens that they have used.",
           .flags = list_flags,
           .run = list},
          {.name = "key revoke",
           .summary = "Revoke keys at once.",
           .operands = "ID...",
           .min_operands = 1,
           .max_operands = -1,
           .run = revoke},
          {.name = "prompts",
           .summary = "Print what a team has had logged of its requests.",
           .operands = "TEAM",
           .min_operands = 1,
           .max_operands = 1,
           .flags = only_json_flag,
           .run = prompts}};
}

}  // namespace gpuyard::cli
