// knowledge list, search, remove and ask.
#include "cli/knowledge.h"

#include "base/table.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/patient_client.h"
#include "knowledge/records.h"

namespace gpuyard::cli {
namespace {

using knowledge::BaseRecord;
using knowledge::Citation;
using knowledge::DocumentRecord;

// A model may have to start first, and then write for minutes.
constexpr Duration patience_for_an_answer = 20min;

std::string words_after_base(const os::Arguments& arguments) {
  return joined(std::span(arguments.operands).subspan(1), " ");
}

std::string bases_text(const std::vector<BaseRecord>& bases) {
  Table table({"NAME", "TEAM", "DOCUMENTS", "READING", "FAILED", "PASSAGES", "VECTORS", "EMBEDDING",
               "TROUBLE"});
  for (const BaseRecord& base : bases) {
    table.add({base.name, base.team, cell(base.documents), cell(base.reading), cell(base.failed),
               cell(base.passages), cell(base.vectors), cell(base.embedding),
               base.reading_trouble.value_or(base.trouble.value_or(""))});
  }
  return table.render();
}

std::string documents_text(const std::vector<DocumentRecord>& documents) {
  Table table({"DOCUMENT", "STATE", "SIZE", "PAGES", "PASSAGES", "VECTORS", "ADDED", "BY", "NOTE"});
  for (const DocumentRecord& one : documents) {
    table.add({one.name, cell(one.state), rough_size({one.bytes}), cell(one.pages),
               cell(one.passages), cell(one.vectors), moment(one.added_at), one.added_by,
               one.note.value_or("")});
  }
  return table.render();
}

Result<int> list(const os::Arguments& arguments) {
  if (arguments.operands.empty()) {
    if (arguments.value("team")) return invalid("--team says whose BASE is meant; name one");
    return print_list<BaseRecord>(arguments, api_path({"knowledge"}), {}, bases_text);
  }
  return print_list<DocumentRecord>(
      arguments, api_path({"knowledge", base_in(arguments), "documents"}), {}, documents_text);
}

std::string source_line(const Citation& passage) {
  return printable(text("[{}] {}{}{}", passage.index, passage.document,
                        passage.page ? text(", page {}", *passage.page) : "",
                        passage.heading ? ", " + *passage.heading : "")) +
         "\n";
}

std::string found_text(const knowledge::Found& found) {
  for (const std::string& warning : found.warnings) os::tell("gpuyard: " + warning);
  if (found.passages.empty()) os::tell("No passage matches.");
  std::vector<std::string> parts;
  parts.reserve(found.passages.size());
  for (const Citation& passage : found.passages)
    parts.push_back(source_line(passage) + printable_lines(passage.text) + "\n");
  return joined(parts, "\n");
}

Result<int> search(const os::Arguments& arguments) {
  codec::JsonWriter body;
  copy_flags(arguments, {"limit"}, body.open('{').key("query").string(words_after_base(arguments)));
  const std::string json =
      TRY(TRY(Session::open())
              .send("POST", api_path({"knowledge", base_in(arguments), "search"}),
                    body.close('}').take()));
  return print_record<knowledge::Found>(arguments, json, found_text);
}

Result<int> remove(const os::Arguments& arguments) {
  Session session = TRY(Session::open());
  std::vector<std::string> removed;
  for (const std::string& name : std::span(arguments.operands).subspan(1)) {
    removed.push_back(TRY(
        session.send("DELETE", api_path({"knowledge", base_in(arguments), "documents", name}))));
    if (!arguments.on("json")) os::print(text("Removed {}\n", printable(name)));
  }
  if (arguments.on("json")) os::print(codec::indented("[" + joined(removed, ",") + "]"));
  return 0;
}

Result<std::string> answer_text(const std::string& json) {
  const codec::Value answer = TRY(codec::parse_json(json));
  const codec::Value* at = answer.find("choices");
  at = at != nullptr && !at->items.empty() ? at->items.front().find("message") : nullptr;
  at = at != nullptr ? at->find("content") : nullptr;
  const codec::Value* cited = answer.find("citations");
  if (at == nullptr || cited == nullptr)
    return fail(Fault::internal, "the model's answer has no text; --json shows it");
  std::string out = printable_lines(trimmed(at->scalar)) + "\n\n";
  for (const Citation& passage :
       TRY(codec::from_value<std::vector<Citation>>(*cited, codec::Reading::lenient))) {
    out += source_line(passage);
  }
  return out;
}

Result<int> ask(const os::Arguments& arguments) {
  const auto model = arguments.value("model");
  if (!model) return invalid("name the service that is to answer with --model");
  const auto most = TRY(arguments.parsed(
      "max-tokens", [](std::string_view input) { return parse_integer(input, 1, INT32_MAX); }));
  codec::JsonWriter body;
  body.open('{').key("model").string(*model).key("knowledge").string(base_in(arguments));
  if (most) body.key("max_tokens").integer(*most);
  body.key("messages").open('[').open('{').key("role").string("user");
  body.key("content").string(words_after_base(arguments)).close('}').close(']').close('}');
  const std::string json =
      TRY(post_patiently("/v1/chat/completions", body.take(), patience_for_an_answer));
  os::print(arguments.on("json") ? codec::indented(json) : TRY(answer_text(json)));
  return 0;
}

std::function<std::vector<os::Flag>()> flags_with(std::vector<os::Flag> flags) {
  flags.push_back({"team", "NAME", "whose base it is, if you are in several teams"});
  flags.push_back(json_flag());
  return [flags = std::move(flags)] { return flags; };
}

std::vector<std::string> base_names() {
  std::vector<std::string> names;
  auto session = Session::open();
  if (!session) return names;
  session->set_patience(0s);
  for (const BaseRecord& base :
       session->records<BaseRecord>(api_path({"knowledge"})).value_or(std::vector<BaseRecord>())) {
    names.push_back(base.name);
  }
  return names;
}

}  // namespace

std::string base_in(const os::Arguments& arguments) {
  const auto team = arguments.value("team");
  return team ? team_key(*team, arguments.operands.front()) : arguments.operands.front();
}

Commands knowledge_commands() {
  return {
      {.name = "knowledge add",
       .summary = "Add documents to a knowledge base, which is made if need be.",
       .operands = "BASE FILE|FOLDER...",
       .min_operands = 2,
       .max_operands = -1,
       .flags = flags_with({{"embedding", "SERVICE", "that makes the base's vectors from now on"}}),
       .run = add_to_knowledge},
      {.name = "knowledge list",
       .summary = "List knowledge bases, or the documents of one.",
       .operands = "[BASE]",
       .max_operands = 1,
       .flags = flags_with({}),
       .run = list,
       .complete = base_names},
      {.name = "knowledge search",
       .summary = "Show the passages that best match a query.",
       .operands = "BASE QUERY...",
       .min_operands = 2,
       .max_operands = -1,
       .flags = flags_with({{"limit", "N", "up to 50; left out: the base's `passages`"}}),
       .run = search,
       .complete = base_names},
      {.name = "knowledge ask",
       .summary = "Have a model answer from a knowledge base, and cite it.",
       .operands = "BASE QUESTION...",
       .min_operands = 2,
       .max_operands = -1,
       .flags = flags_with(
           {{"model", "SERVICE", "that answers"}, {"max-tokens", "N", "the longest answer"}}),
       .run = ask,
       .complete = base_names},
      {.name = "knowledge remove",
       .summary = "Remove documents from a knowledge base, for good.",
       .operands = "BASE DOCUMENT...",
       .min_operands = 2,
       .max_operands = -1,
       .flags = flags_with({}),
       .run = remove,
       .complete = base_names},
  };
}

}  // namespace gpuyard::cli
