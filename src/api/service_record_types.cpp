// Apart from what makes these records, so that the client links none of the server.
#include "api/service_records.h"
#include "codec/node_types.h"

namespace gpuyard::codec {

using namespace api;
using namespace gateway;
using store::Prompt;

const Type& describe(Tag<Percentiles> /*unused*/) {
  static const Record type("Percentiles", {
                                              field<&Percentiles::p50>("p50", "seconds"),
                                              field<&Percentiles::p95>("p95"),
                                              field<&Percentiles::p99>("p99"),
                                          });
  return type;
}

const Type& describe(Tag<ReplicaRecord> /*unused*/) {
  static const Record type(
      "Replica", {
                     field<&ReplicaRecord::job>("job"),
                     field<&ReplicaRecord::state>("state"),
                     field<&ReplicaRecord::reason>("reason", "why it waits, or goes"),
                     field<&ReplicaRecord::revision>("revision"),
                     field<&ReplicaRecord::spare>("spare"),
                     field<&ReplicaRecord::cluster>("cluster"),
                     field<&ReplicaRecord::node>("node"),
                     field<&ReplicaRecord::gpus>("gpus"),
                     field<&ReplicaRecord::figures, &ReplicaFigures::in_flight>("in_flight"),
                     field<&ReplicaRecord::figures, &ReplicaFigures::requests>(
                         "requests", "since this server first saw it"),
                     field<&ReplicaRecord::figures, &ReplicaFigures::tokens_per_second>(
                         "tokens_per_second", "of one request, lately"),
                 });
  return type;
}

const Type& describe(Tag<ServiceRecord> /*unused*/) {
  static const Record type(
      "ServiceStatus",
      {
          field<&ServiceRecord::name>("name"),
          field<&ServiceRecord::team>("team"),
          field<&ServiceRecord::protocol>("protocol"),
          field<&ServiceRecord::url>("url", "the base URL for its clients"),
          field<&ServiceRecord::state>("state"),
          field<&ServiceRecord::ready>("ready", "replicas, without the spares"),
          field<&ServiceRecord::wanted>("wanted"),
          field<&ServiceRecord::spares>("spares", "that are ready"),
          field<&ServiceRecord::range>("range", "of its replicas"),
          field<&ServiceRecord::token_prices>("token_prices"),
          field<&ServiceRecord::currency>("currency"),
          field<&ServiceRecord::simulated>("simulated", "some replica's node is"),
          field<&ServiceRecord::figures, &Figures::in_flight>("in_flight"),
          field<&ServiceRecord::figures, &Figures::waiting>("waiting"),
          field<&ServiceRecord::figures, &Figures::answered>(
              "answered", "this and the next six are of the last hour"),
          field<&ServiceRecord::figures, &Figures::failed>(
              "failed", "through the pool's fault, those that were shed included"),
          field<&ServiceRecord::figures, &Figures::retried>("retried"),
          field<&ServiceRecord::figures, &Figures::resumed>("resumed"),
          field<&ServiceRecord::availability>("availability",
                                              "the share of requests that were answered"),
          field<&ServiceRecord::figures, &Figures::first_token>("first_token", "the time to it"),
          field<&ServiceRecord::figures, &Figures::whole>("whole",
                                                          "the time to the end of an answer"),
          field<&ServiceRecord::revision>("revision",
                                          "this and the rest are only for its own team"),
          field<&ServiceRecord::rolled_back>("rolled_back", "why the last update was"),
          field<&ServiceRecord::setback>("setback"),
          field<&ServiceRecord::next_try>("next_try", "while it backs off"),
          field<&ServiceRecord::tokens>("tokens", "since it was made"),
          field<&ServiceRecord::cost>("cost", "of its replicas' cards, since it was made"),
          field<&ServiceRecord::cost_per_million>("cost_per_million", "tokens"),
          field<&ServiceRecord::replicas>("replicas"),
      });
  return type;
}

const Type& describe(Tag<ScaleRequest> /*unused*/) {
  static const Record type("ScaleRequest",
                           {
                               field<&ScaleRequest::replicas>("replicas").required(),
                           });
  return type;
}

const Type& describe(Tag<KeyRequest> /*unused*/) {
  static const Record type(
      "KeyRequest",
      [] {
        std::vector<Field> fields = key_terms_fields<&KeyRequest::terms>();
        fields.insert(fields.begin(), {field<&KeyRequest::team>("team", "left out: your only team"),
                                       field<&KeyRequest::note>("note"),
                                       field<&KeyRequest::expires>("expires", "left out: never")});
        return fields;
      }(),
      {.sparse = true});
  return type;
}

const Type& describe(Tag<IssuedKey> /*unused*/) {
  static const Record type("IssuedKey",
                           {
                               field<&IssuedKey::key>("key", "shown only this once"),
                               field<&IssuedKey::url>("url", "the base URL for OpenAI's clients"),
                               field<&IssuedKey::record>("record"),
                           });
  return type;
}

const Type& describe(Tag<Prompt> /*unused*/) {
  static const Record type("Prompt",
                           {
                               field<&Prompt::id>("id"),
                               field<&Prompt::at>("at"),
                               field<&Prompt::team>("team"),
                               field<&Prompt::user>("user"),
                               field<&Prompt::key>("key", "its id"),
                               field<&Prompt::service>("service"),
                               field<&Prompt::request>("request", "its body, as it was sent"),
                               field<&Prompt::answer>("answer", "its text"),
                           });
  return type;
}

}  // namespace gpuyard::codec
