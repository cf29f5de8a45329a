// Getting vectors from a service of the pool, in OpenAI's format.
#pragma once

#include <functional>

#include "knowledge/base.h"
#include "net/http.h"

namespace gpuyard::knowledge {

// Who an embedding is metered to.
struct Payer {
  std::string user;
  std::string team;
  std::optional<std::string> key;
};

// POSTs the body to /v1/embeddings, where it must never reach an untrusted replica. It may block.
using PostEmbeddings = std::function<net::Response(const Payer&, std::string body)>;

struct Embedded {
  Maker maker;
  std::vector<Vector> vectors;
};

// Fault::invalid if the texts may be what the service cannot take.
Result<Embedded> embed(const PostEmbeddings& post, const Payer& payer, const std::string& service,
                       const std::vector<std::string>& texts);

// Gives the base's next few passages their vectors. False if there are none left.
Result<bool> embed_next(Base& base, const PostEmbeddings& post, const std::string& team,
                        const std::string& service);

// Of UTF-8: the start or the end, in whole characters.
std::string first_bytes(std::string_view input, std::size_t size);
std::string last_bytes(std::string_view input, std::size_t size);

}  // namespace gpuyard::knowledge
