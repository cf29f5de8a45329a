// Descriptions of services, of what has become of them, and of the keys to them.
#pragma once

#include "codec/document_types.h"
#include "model/api_key.h"
#include "model/deployment.h"
#include "model/ledger.h"

namespace gpuyard::codec {

const Record& describe(Tag<Recipe>);
const Type& describe(Tag<ReplicaRange>);
const Type& describe(Tag<Scaling>);
const Type& describe(Tag<TokenPrices>);
const Type& describe(Tag<TokenUse>);
const Type& describe(Tag<Revision>);
const Type& describe(Tag<Replica>);
const Type& describe(Tag<Setback>);
const Type& describe(Tag<Deployment>);
const Type& describe(Tag<ApiKey>);

// Those of a record that holds KeyTerms as `terms`.
template <auto terms>
std::vector<Field> key_terms_fields() {
  return {field<terms, &KeyTerms::models>("models", "left out: all that its team may use"),
          field<terms, &KeyTerms::requests_per_minute>("requests_per_minute"),
          field<terms, &KeyTerms::tokens_per_minute>("tokens_per_minute"),
          field<terms, &KeyTerms::tokens>("tokens", "in all"),
          field<terms, &KeyTerms::untrusted>("untrusted", "cafe and pc supply may answer it"),
          field<terms, &KeyTerms::log_prompts>("log_prompts")};
}

}  // namespace gpuyard::codec
