#include "sizing/facts.h"

#include "codec/record.h"

namespace gpuyard::codec {

using sizing::Facts;
using sizing::Question;

const Type& describe(Tag<Facts> /*unused*/) {
  static const Record type("ModelFacts",
                           {
                               field<&Facts::format>("format"),
                               field<&Facts::file>("file"),
                               field<&Facts::architecture>("architecture"),
                               field<&Facts::precision>("precision"),
                               field<&Facts::weight_bytes>("weight_bytes"),
                               field<&Facts::weights_absent>("weights_absent"),
                               field<&Facts::layers>("layers"),
                               field<&Facts::width>("width"),
                               field<&Facts::heads>("heads"),
                               field<&Facts::cache_heads>("cache_heads"),
                               field<&Facts::cache_bytes_per_token>("cache_bytes_per_token"),
                               field<&Facts::experts>("experts"),
                               field<&Facts::vocabulary>("vocabulary"),
                               field<&Facts::context>("context"),
                               field<&Facts::embeddings>("embeddings"),
                               field<&Facts::encoder>("encoder"),
                               field<&Facts::names_pooling>("names_pooling"),
                           });
  return type;
}

const Type& describe(Tag<Question> /*unused*/) {
  static const Record type("HubQuestion", {
                                              field<&Question::model>("model").required(),
                                              field<&Question::hub>("hub"),
                                              field<&Question::endpoint>("endpoint").required(),
                                              field<&Question::format>("format"),
                                          });
  return type;
}

}  // namespace gpuyard::codec
