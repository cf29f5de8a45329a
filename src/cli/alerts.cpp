// alerts, silence, receiver, notices and preferences.
#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "notify/records.h"

namespace gpuyard::cli {
namespace {

using notify::Silence;

template <class Enum>
std::vector<std::string> choices_of() {
  const auto words = names_of(Enum{});
  return {words.begin(), words.end()};
}

os::Flag language_flag(const char* help) {
  return {.name = "language", .value = "en|zh", .help = help, .choices = choices_of<Language>()};
}

std::string alerts_text(const std::vector<notify::AlertRecord>& records) {
  if (records.empty()) return "No alerts.\n";
  Table table({"ID", "SEVERITY", "SINCE", "STATE", "SUMMARY"});
  for (const auto& [alert, summary, silenced_by] : records) {
    const std::string state = alert.cleared_at ? "cleared " + moment(alert.cleared_at)
                              : silenced_by    ? text("silenced by {}", *silenced_by)
                                               : "firing";
    table.add({cell(alert.id), cell(alert.trouble.severity), moment(alert.since), state, summary});
  }
  return table.render();
}

Result<int> alerts(const os::Arguments& arguments) {
  net::Fields query = query_of(arguments, {"language"});
  if (arguments.on("all")) query["all"] = "true";
  return print_list<notify::AlertRecord>(arguments, api_path({"alerts"}), query, alerts_text);
}

Result<int> create_silence(const os::Arguments& arguments) {
  if (!TRY(arguments.parsed("for", parse_duration)))
    return invalid("say how long it lasts, as in --for 2h");
  codec::JsonWriter body;
  copy_flags(arguments, {"kind", "cluster", "node", "for", "note"}, body.open('{'));
  const std::string json =
      TRY(TRY(Session::open()).send("POST", api_path({"silences"}), body.close('}').take()));
  return print_record<Silence>(arguments, json, [](const Silence& silence) {
    return text("Silence {} lasts until {}\n", silence.id, moment(silence.until));
  });
}

std::string silences_text(const std::vector<Silence>& silences) {
  if (silences.empty()) return "No silences.\n";
  Table table({"ID", "KIND", "CLUSTER", "NODE", "UNTIL", "BY", "NOTE"});
  for (const auto& [id, terms, until, created_by] : silences) {
    table.add({cell(id), terms.kind ? cell(terms.kind) : "*", terms.cluster.value_or("*"),
               terms.node.value_or("*"), moment(until), created_by, terms.note.value_or("")});
  }
  return table.render();
}

Result<int> list_silences(const os::Arguments& arguments) {
  return print_list<Silence>(arguments, api_path({"silences"}), {}, silences_text);
}

Result<int> end_silence(const os::Arguments& arguments) {
  const std::string json =
      TRY(TRY(Session::open()).send("DELETE", api_path({"silences", arguments.operands[0]})));
  return print_record<Silence>(arguments, json, [](const Silence& silence) {
    return text("Silence {} ended\n", silence.id);
  });
}

std::string receivers_text(const std::vector<notify::ReceiverRecord>& receivers) {
  if (receivers.empty()) return "No receivers. Add one by applying a `kind: Receiver`.\n";
  Table table({"NAME", "TYPE", "HEARS", "WAITING", "DROPPED", "LAST SENT", "LAST ERROR"});
  for (const auto& [name, type, hears, waiting, standing] : receivers) {
    table.add({name, cell(type), joined(hears, ","), cell(waiting), cell(standing.dropped),
               moment(standing.last_sent), cell(standing.last_error)});
  }
  return table.render();
}

Result<int> list_receivers(const os::Arguments& arguments) {
  return print_list<notify::ReceiverRecord>(arguments, api_path({"receivers"}), {}, receivers_text);
}

Result<int> test_receiver(const os::Arguments& arguments) {
  const std::string& name = arguments.operands[0];
  const std::string json =
      TRY(TRY(Session::open()).send("POST", api_path({"receivers", name, "test"})));
  const auto result = TRY(codec::from_json<notify::TestResult>(json));
  if (!result.sent && !arguments.on("json"))
    return fail(Fault::unavailable, "nothing was sent to {}: {}", name, cell(result.error));
  os::print(arguments.on("json") ? codec::indented(json)
                                 : text("A test message was sent to {}\n", printable(name)));
  return result.sent ? 0 : 1;
}

std::string notices_text(const std::vector<notify::NoticeRecord>& records) {
  if (records.empty()) return "No notices.\n";
  Table table({"AT", "NEW", "SUMMARY"});
  for (const auto& [notice, summary, read] : records)
    table.add({moment(notice.at), read ? "" : "*", summary});
  return table.render();
}

Result<int> notices(const os::Arguments& arguments) {
  Session session = TRY(Session::open());
  const std::string json =
      TRY(session.list(api_path({"notices"}), query_of(arguments, {"language"})));
  const auto records = TRY(codec::from_json<std::vector<notify::NoticeRecord>>(json));
  os::print(arguments.on("json") ? codec::indented(json) : notices_text(records));
  if (!arguments.on("mark-read") || records.empty()) return 0;
  const notify::ReadRequest request{records.front().notice.id};
  TRY(session.send("POST", api_path({"notices", "read"}), codec::to_json(request)));
  return 0;
}

template <class Enum>
Result<Enum> parse_word(std::string_view word) {
  return codec::from_value<Enum>(codec::Value::of(std::string(trimmed(word))),
                                 codec::Reading::strict);
}

Result<std::vector<store::NoticeKind>> parse_kinds(std::string_view list) {
  std::vector<store::NoticeKind> kinds;
  if (list == "none") return kinds;
  for (const std::string_view word : split(list, ','))
    kinds.push_back(TRY(parse_word<store::NoticeKind>(word)));
  return kinds;
}

Result<int> preferences(const os::Arguments& arguments) {
  const auto language = TRY(arguments.parsed("language", parse_word<Language>));
  const auto kinds = TRY(arguments.parsed("notices", parse_kinds));
  Session session = TRY(Session::open());
  std::string json = TRY(session.get(api_path({"preferences"})));
  if (language || kinds) {
    auto wanted = TRY(codec::from_json<store::Preferences>(json));
    if (language) wanted.language = language;
    if (kinds) wanted.notices = *kinds;
    json = TRY(session.send("PUT", api_path({"preferences"}), codec::to_json(wanted)));
  }
  return print_record<store::Preferences>(arguments, json, [](const store::Preferences& own) {
    Table table({"language", cell(own.language)});
    table.add({"notices", own.notices.empty() ? "none" : joined(own.notices, ",")});
    table.add({"email", own.email.value_or("none; an admin can give your User one")});
    return table.render();
  });
}

std::vector<os::Flag> alert_flags() {
  return {{"all", "", "those that cleared lately too", 'a'},
          language_flag("left out: your preference"),
          json_flag()};
}

std::vector<os::Flag> silence_flags() {
  return {{"for", "DURATION", "how long it lasts"},
          {"kind", "KIND", "left out: every kind", 0, choices_of<notify::AlertKind>()},
          {"cluster", "NAME", "left out: every cluster"},
          {"node", "NAME", "left out: every node"},
          {"note", "TEXT", "shown by `silence list`"},
          json_flag()};
}

std::vector<os::Flag> notice_flags() {
  return {{"mark-read", "", "mark those that are shown as read"},
          language_flag("left out: your preference"),
          json_flag()};
}

std::vector<os::Flag> preference_flags() {
  return {
      language_flag("of your notices"),
      {"notices", "KIND,...", "sent on by mail and chat: started, ended, evicted, idle or none"},
      json_flag()};
}

os::Command taking_one(const char* operand, os::Command command) {
  command.operands = operand;
  command.min_operands = command.max_operands = 1;
  command.flags = only_json_flag;
  return command;
}

}  // namespace

Commands alert_commands() {
  return {{.name = "notices",
           .summary = "List what has become of your jobs lately.",
           .flags = notice_flags,
           .run = notices},
          {.name = "preferences",
           .summary = "Show or change which notices are sent to you, and their language.",
           .flags = preference_flags,
           .run = preferences},
          {.name = "alerts",
           .summary = "List what is wrong with the pool.",
           .flags = alert_flags,
           .run = alerts},
          {.name = "silence create",
           .summary = "Keep some alerts from being sent, for a while.",
           .flags = silence_flags,
           .run = create_silence},
          {.name = "silence list",
           .summary = "List the silences that are in force.",
           .flags = only_json_flag,
           .run = list_silences},
          taking_one("ID",
                     {.name = "silence end", .summary = "End a silence now.", .run = end_silence}),
          {.name = "receiver list",
           .summary = "Show how sending to each receiver is faring.",
           .flags = only_json_flag,
           .run = list_receivers},
          taking_one("NAME", {.name = "receiver test",
                              .summary = "Send a test message to a receiver now.",
                              .run = test_receiver})};
}

}  // namespace gpuyard::cli
