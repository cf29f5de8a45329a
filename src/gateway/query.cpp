#include "gateway/query.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuyard::gateway {
namespace {

using codec::JsonObject;
using codec::JsonView;

constexpr std::array paths = {"/v1/chat/completions", "/v1/completions", "/v1/embeddings"};
constexpr std::array inputs = {"messages", "prompt", "input"};
constexpr std::array limits = {"max_completion_tokens", "max_tokens", "n_predict"};

// With any of these, an engine that is given half an answer would not write the other half.
constexpr std::array<std::string_view, 14> bars_to_resuming = {"echo",
                                                               "suffix",
                                                               "best_of",
                                                               "use_beam_search",
                                                               "grammar",
                                                               "json_schema",
                                                               "regex",
                                                               "ebnf",
                                                               "guided_json",
                                                               "guided_regex",
                                                               "guided_choice",
                                                               "guided_grammar",
                                                               "structured_outputs",
                                                               "audio"};

constexpr std::size_t prefix_block = 1024;
constexpr std::size_t most_prefixes = 64;
constexpr std::size_t most_bases = 8;

tl::unexpected<Complaint> wrong_type(const std::string& param, std::string_view wanted) {
  return complain({400, "invalid_type", text("{} must be {}", param, wanted), param});
}

std::string_view role_of(JsonView message) {
  return JsonObject(message)["role"].escaped();
}

std::int64_t tokens_in(JsonView value) {
  if (value.is_string()) return estimate_tokens(value.escaped());
  std::int64_t tokens = value.integer() ? 1 : 0;
  for (const JsonView item : value.items()) tokens += tokens_in(item);
  for (const JsonObject object(value); const auto& member : object.members())
    tokens += tokens_in(member.value);
  return tokens;
}

// Pictures and sounds are left out: their bytes say little of their tokens.
std::int64_t tokens_in_message(JsonView message) {
  std::int64_t tokens = 0;
  for (const JsonObject fields(message); const auto& [key, value] : fields.members()) {
    if (key != "content" || !value.is_array()) tokens += tokens_in(value);
    for (const JsonView part : key == "content" ? value.items() : std::vector<JsonView>())
      tokens += tokens_in(part.is_object() ? JsonObject(part)["text"] : part);
  }
  return tokens;
}

std::string as_array(const std::vector<std::string_view>& items) {
  return "[" + joined(items, ",") + "]";
}

std::vector<std::string_view> texts_of(const std::vector<JsonView>& items) {
  std::vector<std::string_view> texts(items.size());
  std::ranges::transform(items, texts.begin(), &JsonView::text);
  return texts;
}

// The message with more at the end of its content, which must be a string.
std::string extended(JsonView message, std::string_view escaped_text) {
  const JsonObject fields(message);
  return fields.with({{"content", text("\"{}{}\"", fields["content"].escaped(), escaped_text)}});
}

}  // namespace

std::optional<Task> task_at(std::string_view path) {
  const auto* const found = std::ranges::find(paths, path);
  if (found == paths.end()) return std::nullopt;
  return static_cast<Task>(found - paths.begin());
}

std::string_view path_of(Task task) {
  return paths.at(static_cast<int>(task));
}

std::int64_t estimate_tokens(std::string_view escaped_text) {
  std::int64_t quarters = 0;
  for (std::size_t at = 0; at < escaped_text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(escaped_text[at]);
    const bool by_number = escaped_text.substr(at).starts_with("\\u");
    if (byte == '\\') at += by_number ? 5 : 1;
    quarters += by_number || byte >= 0xc0 ? 4 : int{byte < 0x80};
  }
  return (quarters + 3) / 4;
}

Checked<std::shared_ptr<const Query>> Query::read(Task task, std::string body) {
  const auto query = std::make_shared<Query>(task, std::move(body));
  return query->check().map([&]() -> std::shared_ptr<const Query> {
    query->find_prefixes();
    return query;
  });
}

Checked<void> Query::check() {
  const auto json = JsonView::of(body_);
  if (!json) return complain({400, "invalid_json", json.error().message});
  if (!json->is_object()) return complain({400, "invalid_json", "the body must be a JSON object"});
  fields_ = JsonObject(*json);
  for (const char* needed : {"model", inputs.at(static_cast<int>(task_))}) {
    if (!fields_[needed].is_null()) continue;
    return complain({400, "missing_required_parameter", text("{} is missing", needed), needed});
  }
  if (!fields_["model"].is_string()) return wrong_type("model", "a string");
  model_ = fields_["model"].string();
  if (task_ == Task::chat && (!input().is_array() || input().is_blank()))
    return wrong_type("messages", "an array of at least one message");
  if (!input().is_array() && !input().is_string())
    return wrong_type(inputs.at(static_cast<int>(task_)), "a string or an array");
  const JsonView stream = fields_["stream"];
  if (!stream.is_null() && !stream.is_true() && !stream.is_false())
    return wrong_type("stream", "true or false");
  if (const JsonView options = fields_["stream_options"];
      !options.is_null() && !options.is_object())
    return wrong_type("stream_options", "an object");
  return read_knowledge();
}

Checked<void> Query::read_knowledge() {
  const JsonView given = fields_["knowledge"];
  if (given.is_null()) return {};
  if (task_ != Task::chat)
    return complain({400, "unsupported_parameter", "knowledge is only for chat", "knowledge"});
  const auto names = given.is_array() ? given.items() : std::vector{given};
  if (names.size() > most_bases || !std::ranges::all_of(names, &JsonView::is_string))
    return wrong_type("knowledge", text("the name of a knowledge base, or up to {}", most_bases));
  for (const JsonView name : names) knowledge_.push_back(name.string());
  return {};
}

JsonView Query::input() const {
  return fields_[inputs.at(static_cast<int>(task_))];
}

// A system message is shared by all who use one program, and must not draw them to one replica.
void Query::find_prefixes() {
  std::size_t digest = 0;
  const auto add = [&](std::string_view piece) {
    digest = digest * 1'000'003 + std::hash<std::string_view>()(piece);
  };
  if (task_ == Task::completion) {
    const std::string_view prompt = input().text();
    for (std::size_t at = 0; at + prefix_block <= prompt.size(); at += prefix_block) {
      add(prompt.substr(at, prefix_block));
      prefixes_.push_back(digest);
    }
  }
  for (const JsonView message : task_ == Task::chat ? input().items() : std::vector<JsonView>()) {
    const JsonObject fields(message);
    add(fields["content"].text());
    const std::string_view role = fields["role"].escaped();
    if (role != "system" && role != "developer") prefixes_.push_back(digest);
  }
  if (prefixes_.size() > most_prefixes)
    prefixes_.erase(prefixes_.begin(), prefixes_.end() - most_prefixes);
}

bool Query::wants_usage() const {
  return JsonObject(fields_["stream_options"])["include_usage"].is_true();
}

std::int64_t Query::choices() const {
  const auto prompts = task_ == Task::completion ? input().items() : std::vector<JsonView>();
  const bool several = !prompts.empty() && !prompts.front().integer();
  return std::clamp<std::int64_t>(fields_["n"].integer().value_or(1), 1, 1000) *
         (several ? std::ssize(prompts) : 1);
}

std::optional<std::int64_t> Query::max_tokens() const {
  for (const char* name : limits) {
    if (const auto most = fields_[name].integer(); most > 0) return most;
  }
  return std::nullopt;
}

std::int64_t Query::estimated_tokens() const {
  if (task_ != Task::chat) return tokens_in(input());
  std::int64_t tokens = tokens_in(fields_["tools"]);
  for (const JsonView message : input().items()) tokens += tokens_in_message(message);
  return tokens;
}

std::string Query::question() const {
  std::string question;
  for (const JsonView message : input().items()) {
    if (role_of(message) != "user") continue;
    const JsonView content = JsonObject(message)["content"];
    question = content.string();
    for (const JsonView part : content.items())
      question += JsonObject(part)["text"].string() + "\n";
  }
  return question;
}

// Many chat templates take only one system message, and only at the start.
std::shared_ptr<const Query> Query::grounded(std::string_view instructions) const {
  const std::vector<JsonView> given = input().items();
  const bool has_system =
      role_of(given[0]) == "system" && JsonObject(given[0])["content"].is_string();
  const std::string content =
      codec::json_string((has_system ? "\n\n" : "") + std::string(instructions));
  const std::string system = has_system ? extended(given[0], JsonView::of(content)->escaped())
                                        : R"({"role":"system","content":)" + content + "}";
  std::vector<std::string_view> messages = texts_of(given);
  if (!has_system) messages.emplace(messages.begin());
  messages.front() = system;
  const auto query = std::make_shared<Query>(
      task_, fields_.with({{"messages", as_array(messages)}, {"knowledge", ""}}));
  INVARIANT(query->check().has_value());
  query->prefixes_ = prefixes_;
  return query;
}

bool Query::can_be_resumed() const {
  const auto is_set = [&](std::string_view name) { return !fields_[name].is_blank(); };
  const std::string_view format = JsonObject(fields_["response_format"])["type"].escaped();
  const JsonView tool_choice = fields_["tool_choice"];
  if (choices() != 1 || std::ranges::any_of(bars_to_resuming, is_set) ||
      (!format.empty() && format != "text") || tool_choice.is_object() ||
      tool_choice.escaped() == "required")
    return false;
  if (task_ == Task::completion) return input().is_string();
  // Engines differ in whether they go on with an assistant's message or answer it.
  const JsonObject last(input().items().back());
  return last["role"].escaped() != "assistant" ||
         (fields_["continue_final_message"].is_true() && last["content"].is_string());
}

std::string Query::continued_messages(std::string_view escaped_text) const {
  const std::vector<JsonView> given = input().items();
  std::vector<std::string_view> messages = texts_of(given);
  const bool begun = role_of(given.back()) == "assistant";
  const std::string last = begun ? extended(given.back(), escaped_text)
                                 : text(R"({{"role":"assistant","content":"{}"}})", escaped_text);
  (begun ? messages.back() : messages.emplace_back()) = last;
  return as_array(messages);
}

std::string Query::streamed(std::string_view escaped_text, std::int64_t tokens_so_far) const {
  std::vector<JsonObject::Change> changes = {
      {"stream_options", JsonObject(fields_["stream_options"]).with({{"include_usage", "true"}})}};
  if (escaped_text.empty()) return fields_.with(changes);
  if (task_ == Task::chat) {
    changes.insert(changes.end(), {{"messages", continued_messages(escaped_text)},
                                   {"continue_final_message", "true"},
                                   {"add_generation_prompt", "false"}});
  } else {
    changes.push_back({"prompt", text("\"{}{}\"", input().escaped(), escaped_text)});
  }
  for (const char* name : limits) {
    if (const auto most = fields_[name].integer(); most > 0)
      changes.push_back({name, std::to_string(std::max<std::int64_t>(*most - tokens_so_far, 1))});
  }
  if (const auto least = fields_["min_tokens"].integer(); least > 0)
    changes.push_back(
        {"min_tokens", std::to_string(std::max<std::int64_t>(*least - tokens_so_far, 0))});
  return fields_.with(changes);
}

std::string Query::only_to_count() const {
  return fields_.with({{"stream_options", R"({"include_usage":true})"},
                       {"max_tokens", "1"},
                       {"max_completion_tokens", ""},
                       {"n_predict", ""},
                       {"min_tokens", ""}});
}

}  // namespace gpuyard::gateway
