#include "codec/document_types.h"

namespace gpuyard::codec {

const Record& describe(Tag<Receiver> /*unused*/) {
  static const Record type("Receiver",
                           {
                               field<&Receiver::name>("name").required(),
                               field<&Receiver::type>("type").required(),
                               field<&Receiver::url>("url").required(),
                               field<&Receiver::username>("username"),
                               field<&Receiver::secret>("secret"),
                               field<&Receiver::ca>("ca"),
                               field<&Receiver::plaintext>("plaintext"),
                               field<&Receiver::from>("from"),
                               field<&Receiver::to>("to"),
                               field<&Receiver::hears>("hears"),
                               field<&Receiver::teams>("teams"),
                               field<&Receiver::severity>("severity"),
                               field<&Receiver::language>("language"),
                               field<&Receiver::group_wait>("group_wait"),
                               field<&Receiver::repeat>("repeat"),
                           },
                           {.sparse = true});
  return type;
}

}  // namespace gpuyard::codec
