#include "knowledge/embedding.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "codec/json.h"

namespace gpuyard::knowledge {
namespace {

using codec::Value;

// Goes with every request, and its vector tells which model answered. It can never change.
constexpr std::string_view sample_text = "knowledge 知识";
constexpr std::int64_t batch_size = 32;
constexpr std::size_t shortest_try = 100;  // bytes

std::string message_in(const net::Response& response) {
  const auto body = codec::parse_json(response.body);
  const Value* error = body ? body->find("error") : nullptr;
  const Value* message = error != nullptr ? error->find("message") : nullptr;
  if (message == nullptr) return text("status {}", response.status);
  return first_bytes(message->scalar, 300);
}

// Empty unless it is a list of numbers.
Vector vector_in(const Value* list) {
  if (list == nullptr || list->items.size() > max_dimensions) return {};
  Vector vector;
  vector.reserve(list->items.size());
  for (const Value& item : list->items) {
    double number = 0;
    const char* end = item.scalar.data() + item.scalar.size();
    if (std::from_chars(item.scalar.data(), end, number).ec != std::errc()) return {};
    if (!std::isfinite(vector.emplace_back(static_cast<float>(number)))) return {};
  }
  return vector;
}

std::optional<std::vector<Vector>> vectors_in(const std::string& json, std::size_t count) {
  const auto body = codec::parse_json(json);
  const Value* data = body ? body->find("data") : nullptr;
  if (data == nullptr || data->items.size() != count) return std::nullopt;
  std::vector<Vector> vectors(count);
  for (std::size_t position = 0; position < count; ++position) {
    const Value& item = data->items[position];
    const Value* index = item.find("index");
    const auto place = index != nullptr ? parse_integer(index->scalar, 0, count - 1) : position;
    if (place) vectors[*place] = vector_in(item.find("embedding"));
  }
  const bool whole = std::ranges::all_of(vectors, [&](const Vector& vector) {
    return !vector.empty() && vector.size() == vectors.front().size();
  });
  return whole ? std::optional(std::move(vectors)) : std::nullopt;
}

// One by one, each cut shorter until the model takes it. One that it never takes gets no vector,
// and holds up no other.
Result<Embedded> embed_with_care(const PostEmbeddings& post, const Payer& payer,
                                 const std::string& service, std::vector<std::string> texts) {
  Embedded all = TRY(embed(post, payer, service, {}));
  for (std::string& passage : texts) {
    auto one = embed(post, payer, service, {passage});
    while (!one && one.error().fault == Fault::invalid && passage.size() > shortest_try) {
      passage = first_bytes(passage, passage.size() / 2);
      one = embed(post, payer, service, {passage});
    }
    if (!one && one.error().fault != Fault::invalid) return one;
    // Without the passage, it shows whether the service is still what it was.
    const Maker maker = one ? one->maker : TRY(embed(post, payer, service, {})).maker;
    if (!alike(maker, all.maker)) return fail(Fault::unavailable, "{} is changing", service);
    all.vectors.push_back(one ? std::move(one->vectors.front()) : Vector());
  }
  return all;
}

bool continues_a_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

}  // namespace

Result<Embedded> embed(const PostEmbeddings& post, const Payer& payer, const std::string& service,
                       const std::vector<std::string>& texts) {
  codec::JsonWriter body;
  body.open('{').key("model").string(service).key("encoding_format").string("float");
  body.key("input").open('[');
  for (const std::string& input : texts) body.string(input);
  const net::Response response = post(payer, body.string(sample_text).close(']').close('}').take());
  if (response.status != 200) {
    // llama.cpp answers a text that is too long with 500, which the gateway may make 502.
    const int status = response.status;
    const bool of_texts =
        status == 400 || status == 413 || status == 422 || status == 500 || status == 502;
    return fail(of_texts ? Fault::invalid : Fault::unavailable, "service {} made no vectors: {}",
                service, message_in(response));
  }
  auto vectors = vectors_in(response.body, texts.size() + 1);
  if (!vectors) {
    return invalid("service {} did not answer with one vector, of up to {} numbers, for each text",
                   service, max_dimensions);
  }
  Maker maker{service, packed(vectors->back())};
  vectors->pop_back();
  return Embedded{std::move(maker), *std::move(vectors)};
}

Result<bool> embed_next(Base& base, const PostEmbeddings& post, const std::string& team,
                        const std::string& service) {
  const std::optional<Batch> batch = TRY(base.next_batch(batch_size));
  if (!batch) return false;
  const Payer payer{batch->user, team};
  auto embedded = embed(post, payer, service, batch->texts);
  if (!embedded && embedded.error().fault == Fault::invalid)
    embedded = embed_with_care(post, payer, service, batch->texts);
  if (!embedded) return Failure(embedded.error());
  TRY(base.expect_vectors_of(embedded->maker));
  TRY(base.store_vectors(*batch, embedded->maker, embedded->vectors));
  return true;
}

std::string first_bytes(std::string_view input, std::size_t size) {
  while (size > 0 && size < input.size() && continues_a_character(input[size])) --size;
  return std::string(input.substr(0, size));
}

std::string last_bytes(std::string_view input, std::size_t size) {
  input.remove_prefix(input.size() - std::min(size, input.size()));
  while (!input.empty() && continues_a_character(input.front())) input.remove_prefix(1);
  return std::string(input);
}

}  // namespace gpuyard::knowledge
