// A request to one of OpenAI's routes: what the gateway needs to know of it, and what a replica is
// sent. Whatever else is in it passes through untouched.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codec/json_view.h"
#include "gateway/errors.h"

namespace gpuyard::gateway {

enum class Task : std::uint8_t { chat, completion, embedding };

std::optional<Task> task_at(std::string_view path);
std::string_view path_of(Task task);

class Query {
 public:
  static Checked<std::shared_ptr<const Query>> read(Task task, std::string body);

  Query(Task task, std::string body) : task_(task), body_(std::move(body)) {}
  Query(const Query&) = delete;  // its views lie in its body
  Query& operator=(const Query&) = delete;

  Task task() const { return task_; }
  const std::string& body() const { return body_; }
  const std::string& model() const { return model_; }
  bool streams() const { return fields_["stream"].is_true(); }
  bool wants_usage() const;
  std::int64_t choices() const;
  std::optional<std::int64_t> max_tokens() const;
  // Without a tokenizer: four letters or one Chinese character to a token.
  std::int64_t estimated_tokens() const;

  // Digests of the beginnings that a replica could have kept from an earlier request, the shortest
  // first. The last is what this request leaves behind, if it leaves anything.
  const std::vector<std::size_t>& prefixes() const { return prefixes_; }

  const std::vector<std::string>& knowledge() const { return knowledge_; }
  std::string question() const;
  // With these in its system message, and without `knowledge`.
  std::shared_ptr<const Query> grounded(std::string_view instructions) const;

  // Whether its answer is one plain text, which an engine could take up in the middle.
  bool can_be_resumed() const;
  // For a stream. It asks for the count of tokens, and goes on after `escaped_text` if there is
  // any.
  std::string streamed(std::string_view escaped_text, std::int64_t tokens_so_far) const;
  // The least that will have an engine count its prompt.
  std::string only_to_count() const;

 private:
  Checked<void> check();
  Checked<void> read_knowledge();
  void find_prefixes();
  codec::JsonView input() const;
  std::string continued_messages(std::string_view escaped_text) const;

  Task task_;
  std::string body_;
  codec::JsonObject fields_;
  std::string model_;
  std::vector<std::string> knowledge_;
  std::vector<std::size_t> prefixes_;
};

std::int64_t estimate_tokens(std::string_view escaped_text);

}  // namespace gpuyard::gateway
