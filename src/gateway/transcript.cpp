#include "gateway/transcript.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard::gateway {
namespace {

using codec::JsonObject;
using codec::JsonView;

constexpr std::size_t largest_event = 4 << 20;
constexpr std::size_t longest_text = 1 << 20;  // that is kept to resume from
constexpr std::size_t shortest_repeat = 16;    // a shorter text may well follow itself
constexpr std::int64_t most_tokens = 100'000'000;
constexpr std::string_view done_event = "data: [DONE]\n\n";

void add_event(std::string& out, std::string_view json) {
  out.append("data: ").append(json).append("\n\n");
}

JsonObject object_in(const std::string& json) {
  return JsonObject(JsonView::of(json).value_or(JsonView()));
}

}  // namespace

std::optional<Tokens> tokens_in(JsonView usage) {
  const JsonObject counts(usage);
  const auto input = counts["prompt_tokens"].integer();
  if (!input) return std::nullopt;
  return Tokens{
      std::clamp<std::int64_t>(*input, 0, most_tokens),
      std::clamp<std::int64_t>(counts["completion_tokens"].integer().value_or(0), 0, most_tokens)};
}

Transcript::Transcript(const Query& query, std::string citations)
    : query_(query),
      model_(codec::json_string(query.model())),
      citations_(std::move(citations)),
      wants_usage_(query.wants_usage()) {}

std::string Transcript::take(std::string_view bytes) {
  const std::size_t searched = unread_.empty() ? 0 : unread_.size() - 1;
  unread_ += bytes;
  if (bytes.find('\r') != std::string_view::npos) std::erase(unread_, '\r');
  std::string out;
  std::size_t at = 0;
  for (std::size_t end = unread_.find("\n\n", searched);
       end != std::string::npos && !ended_ && !error_; end = unread_.find("\n\n", at)) {
    take_event(std::string_view(unread_).substr(at, end - at), out);
    at = end + 2;
  }
  unread_.erase(0, at);
  if (unread_.size() > largest_event) error_ = "the replica sent an event of more than 4M";
  return out;
}

void Transcript::take_event(std::string_view event, std::string& out) {
  std::string data;
  for (const std::string_view line : split(event, '\n')) {
    if (line.starts_with("data:")) data += line.substr(5);
    if (line.starts_with("error:")) data = text(R"({{"error":{}}})", line.substr(6));  // llama.cpp
  }
  if (data.empty()) {
    if (!head_.empty()) out += ":\n\n";  // a sign of life
    return;
  }
  if (trimmed(data) == "[DONE]") {
    if (!only_counts_) finished_ = query_.choices();
    out += closing_events();
    return;
  }
  const auto chunk = JsonView::of(data);
  if (chunk && chunk->is_object()) return take_chunk(*chunk, out);
  error_ = "the replica sent an event that is not a JSON object";
}

void Transcript::take_chunk(JsonView chunk, std::string& out) {
  const JsonObject fields(chunk);
  if (const JsonView error = fields["error"]; !error.is_null()) {
    error_ = (error.is_string() ? error : JsonObject(error)["message"]).string();
    return;
  }
  if (only_counts_) {
    if (const auto usage = tokens_in(fields["usage"])) counted_ = usage;
    return;
  }
  std::vector<JsonObject::Change> changes;
  std::vector<JsonView> choices = fields["choices"].items();
  std::string rest;  // of a first choice that repeats the text so far
  if (just_resumed_ && !choices.empty()) {
    if (auto shorter = without_repeat(JsonObject(choices[0]))) {
      rest = *std::move(shorter);
      choices[0] = *JsonView::of(rest);
      changes.push_back({"choices", "[" + rest + "]"});
    }
  }
  bool says_anything = false;
  for (const JsonView choice : choices) says_anything |= take_choice(JsonObject(choice));
  just_resumed_ = just_resumed_ && !says_anything;

  const auto usage = tokens_in(fields["usage"]);
  if (usage) {
    counted_ = usage;
    tokens_so_far_ = std::max(tokens_so_far_, tokens_before_ + usage->output);
    if (choices.empty() && !wants_usage_) return;
    told_usage_ = finished_ > 0 || choices.empty();
    if (tokens_before_ > 0) changes.push_back({"usage", usage_json()});
  }
  // The client has had the chunk that opens an answer.
  if (just_resumed_ && !usage) return;

  if (head_.empty()) {
    head_ = JsonObject().with({{"id", std::string(fields["id"].text())},
                               {"object", std::string(fields["object"].text())},
                               {"created", std::string(fields["created"].text())},
                               {"model", model_}});
    if (!citations_.empty()) changes.push_back({"citations", std::exchange(citations_, {})});
  }
  if (resumed_) {
    for (const JsonObject head = object_in(head_); const auto& [key, value] : head.members())
      changes.push_back({key, std::string(value.text())});
  } else if (fields["model"].text() != model_) {
    changes.push_back({"model", model_});
  }
  changes.empty() ? add_event(out, chunk.text()) : add_event(out, fields.with(changes));
}

// Whether it holds anything but the role.
bool Transcript::take_choice(const JsonObject& choice) {
  std::string_view words = choice["text"].escaped();
  bool has_token = !words.empty();
  for (const JsonObject delta(choice["delta"]); const auto& [key, value] : delta.members()) {
    if (key == "role" || value.is_blank()) continue;
    has_token = true;
    const bool reasons = key == "reasoning_content" || key == "reasoning";
    reasoned_ = reasoned_ || reasons;
    if (key == "content") words = value.escaped();
    plain_ = plain_ && (reasons || (key == "content" && value.is_string()));
  }
  tokens_so_far_ += int{has_token};
  plain_ = plain_ && text_.size() + words.size() <= longest_text;
  if (text_.size() + words.size() <= longest_text) text_ += words;
  const bool finishes = !choice["finish_reason"].is_blank();
  finished_ += int{finishes};
  return has_token || finishes;
}

// Some engines begin by sending the text that they were given to go on from.
std::optional<std::string> Transcript::without_repeat(const JsonObject& choice) {
  const JsonObject delta(choice["delta"]);
  const std::string_view words = delta["content"].escaped();
  if (text_.size() < shortest_repeat || !words.starts_with(text_)) return std::nullopt;
  const std::string content = text("\"{}\"", words.substr(text_.size()));
  return choice.with({{"delta", delta.with({{"content", content}})}});
}

void Transcript::start_over() {
  unread_.clear();
  error_.reset();
  counted_.reset();
  tokens_before_ = tokens_so_far_;
  resumed_ = just_resumed_ = !head_.empty();
}

bool Transcript::start_over_to_count() {
  if (counted_ || std::exchange(only_counts_, true)) return false;
  start_over();
  return true;
}

bool Transcript::is_whole() const {
  const auto most = query_.max_tokens();
  return finished_ >= query_.choices() ||
         (query_.choices() == 1 && is_plain_text() && most && tokens_so_far_ >= *most);
}

std::string Transcript::closing_events() {
  ended_ = true;
  const JsonObject head = object_in(head_);
  std::string out;
  if (finished_ == 0) {
    const char* nothing = query_.task() == Task::chat ? R"("delta":{})" : R"("text":"")";
    add_event(
        out,
        head.with({{"choices", text(R"([{{"index":0,{},"finish_reason":"length"}}])", nothing)}}));
  }
  if (wants_usage_ && !told_usage_)
    add_event(out, head.with({{"choices", "[]"}, {"usage", usage_json()}}));
  return out += done_event;
}

// A later replica was given the earlier ones' tokens as a part of its prompt.
Tokens Transcript::tokens() const {
  if (!counted_) return {query_.estimated_tokens(), tokens_so_far_, /*estimated=*/true};
  if (only_counts_) return {counted_->input, tokens_so_far_, /*estimated=*/true};
  const bool all_counted = finished_ > 0 || ended_;
  return {std::max<std::int64_t>(counted_->input - tokens_before_, 0),
          all_counted ? tokens_before_ + counted_->output : tokens_so_far_, tokens_before_ > 0};
}

std::string Transcript::usage_json() const {
  const Tokens used = tokens();
  return text(R"({{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{}}})", used.input,
              used.output, used.input + used.output);
}

}  // namespace gpuyard::gateway
