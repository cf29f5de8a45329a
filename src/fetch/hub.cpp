#include "fetch/hub.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "codec/json.h"
#include "fetch/http.h"
#include "model/model_source.h"
#include "os/system.h"
#include "sizing/repository.h"

namespace gpuyard::fetch {
namespace {

using codec::Value;
using sizing::Question;

constexpr int most_tries = 3;
constexpr int most_pages = 50;

std::string encoded_path(std::string_view path) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(path, '/')) parts.push_back(url_encoded(part));
  return joined(parts, "/");
}

class HubRepository final : public sizing::Repository {
 public:
  HubRepository(Question question, std::string name)
      : question_(std::move(question)), name_(std::move(name)) {
    remote = true;
    const auto token = os::variable(token_variable());
    if (!token) return;
    credentials_["authorization"] = text("Bearer {}", trimmed(*token));
    if (on_modelscope()) credentials_["cookie"] = text("m_session_id={}", trimmed(*token));
  }

  Status list() { return on_modelscope() ? list_modelscope() : list_huggingface(); }

  // A server that sends the whole file in place of a range is hung up on.
  Result<std::string> read(const std::string& file, std::int64_t offset,
                           std::int64_t size) override {
    Request request = request_for(
        text(on_modelscope() ? "{}/models/{}/resolve/master/{}" : "{}/{}/resolve/main/{}",
             question_.endpoint, name_, encoded_path(file)));
    request.headers["range"] = text("bytes={}-{}", offset, offset + size - 1);
    std::string bytes;
    const auto begin = [&](const Answer& answer) -> Status {
      bytes.clear();
      const auto range = answer.header("content-range");
      if (range ? range->starts_with(text("bytes {}-", offset)) : offset == 0) return {};
      return invalid("{} does not send the part of a file that it is asked for",
                     question_.endpoint);
    };
    const auto take = [&](std::string_view more) -> Status {
      bytes += more;
      if (std::ssize(bytes) <= size) return {};
      return invalid("it is enough");
    };
    const Sink sink{begin, take};
    const auto answer = ask(request, &sink);
    if (std::ssize(bytes) >= size) return bytes.substr(0, size);
    if (!answer) return Failure(answer.error());
    return invalid("{} sends less of it than it has listed", question_.endpoint);
  }

 private:
  bool on_modelscope() const { return question_.hub == Hub::modelscope; }
  const char* token_variable() const {
    return on_modelscope() ? "MODELSCOPE_API_TOKEN" : "HF_TOKEN";
  }

  Request request_for(std::string url) const {
    return {.url = std::move(url), .headers = credentials_, .follow = true};
  }

  // Hugging Face answers 401 for a model that does not exist, too.
  Failure refused(const Answer& answer) const {
    const bool wants_token = answer.status == 401 || answer.status == 403;
    if (!wants_token && answer.status != 404) return refusal(answer);
    return invalid("{} has no such model, or none for {} (it answered {}); check the name{}",
                   question_.endpoint,
                   credentials_.empty() ? "those without a token" : "this token", answer.status,
                   wants_token ? text(", {} and the model's licence", token_variable()) : "");
  }

  Result<Answer> ask(const Request& request, const Sink* sink = nullptr) {
    for (int tries = 1;; ++tries) {
      Result<Answer> answer = http_.send(request, sink);
      if (answer && !answer->ok()) answer = refused(*answer);
      if (answer || answer.error().fault != Fault::unavailable) return answer;
      if (tries == most_tries) {
        return fail(Fault::unavailable, "cannot read it from {}: {}", question_.endpoint,
                    answer.error().message);
      }
      std::this_thread::sleep_for(300ms * tries);
    }
  }

  Failure no_listing() const {
    return invalid("{} does not list files as {} does; check --hub and --mirror",
                   question_.endpoint, question_.hub);
  }

  Status add_files(const Value* list, const char* path_key, const char* size_key) {
    if (list == nullptr || list->kind != Value::Kind::list) return no_listing();
    for (const Value& entry : list->items) {
      const Value* type = entry.find(on_modelscope() ? "Type" : "type");
      if (type != nullptr && (type->scalar == "directory" || type->scalar == "tree")) continue;
      const Value* path = entry.find(path_key);
      const Value* size = entry.find(size_key);
      if (path == nullptr || size == nullptr) return no_listing();
      const auto bytes = parse_integer(size->scalar, 0, sizing::largest_file.count);
      if (!bytes) return no_listing();
      // The engine will be given this name.
      if (printable(path->scalar) == path->scalar && path->scalar.find("..") == std::string::npos)
        files[path->scalar] = *bytes;
      if (files.size() > sizing::most_files)
        return invalid("it holds more than {} files", sizing::most_files);
    }
    return {};
  }

  // A mirror hands on links to the hub itself, so only their query is followed.
  Status list_huggingface() {
    std::string query = "?recursive=true";
    for (int page = 0; page < most_pages; ++page) {
      const Answer answer = TRY(
          ask(request_for(text("{}/api/models/{}/tree/main{}", question_.endpoint, name_, query))));
      const auto list = codec::parse_json(answer.body);
      TRY(add_files(list ? &*list : nullptr, "path", "size"));
      const std::string link = answer.header("link").value_or("");
      const std::size_t end = link.find(R"(>; rel="next")");
      const std::size_t start = link.rfind('?', end);
      if (end == std::string::npos || start == std::string::npos) return {};
      query = link.substr(start, end - start);
    }
    return invalid("its list of files has more than {} pages", most_pages);
  }

  Status list_modelscope() {
    const Answer answer =
        TRY(ask(request_for(text("{}/api/v1/models/{}/repo/files?Revision=master&Recursive=true",
                                 question_.endpoint, name_))));
    const auto body = codec::parse_json(answer.body);
    const Value* data = body ? body->find("Data") : nullptr;
    return add_files(data == nullptr ? nullptr : data->find("Files"), "Path", "Size");
  }

  Question question_;
  std::string name_;
  Headers credentials_;
  Http http_;
};

Result<sizing::Facts> answer_to(std::string_view json) {
  const auto question = TRY(codec::from_json<Question>(json));
  const auto name = hub_name_of(question.model, /*hub_is_named=*/true);
  if (!name) return invalid("expected OWNER/NAME");
  start_http();
  HubRepository repository(question, name->repository);
  TRY(repository.list());
  auto facts = TRY(facts_of(repository, name->pick, question.format));
  if (facts.weights_absent) return invalid("it has no weights that the engines read");
  // From Hugging Face, llama.cpp also loads one of the files with which a model sees.
  std::int64_t eyes = 0;
  for (const auto& [file, size] : repository.files) {
    if (file.find("mmproj") != std::string::npos) eyes = std::max(eyes, size);
  }
  if (facts.file && question.hub == Hub::huggingface) facts.weight_bytes += eyes;
  return facts;
}

}  // namespace

int describe_model(std::string_view question) {
  const auto facts = answer_to(question);
  os::print(facts ? codec::to_json(*facts) : to_text(facts.error()));
  if (facts) return 0;
  return facts.error().fault == Fault::invalid ? sizing::model_is_wrong : sizing::hub_is_away;
}

}  // namespace gpuyard::fetch
