#include "codec/document_types.h"

namespace gpuyard::codec {

const Record& describe(Tag<Receiver> /*unused*/) {
  static const Record type(
      "Receiver",
      {
          field<&Receiver::name>("name").required(),
          field<&Receiver::type>("type").required(),
          field<&Receiver::url>("url", "its path and query are never shown again").required(),
          field<&Receiver::username>("username", "for mail and alertmanager"),
          field<&Receiver::secret>("secret", "a password, token or signing key; write-only"),
          field<&Receiver::ca>("ca", "PEM certificates to trust in place of the system's"),
          field<&Receiver::plaintext>("plaintext", "mail leaves without TLS"),
          field<&Receiver::from>("from", "the sender of mail"),
          field<&Receiver::to>("to", "who is mailed alerts; left out: the admins with an email"),
          field<&Receiver::hears>("hears", "left out: alerts"),
          field<&Receiver::teams>("teams", "whose notices; left out: everyone's"),
          field<&Receiver::severity>("severity", "the least of the alerts that it hears"),
          field<&Receiver::language>("language"),
          field<&Receiver::group_wait>("group_wait", "how long news waits for more to join it"),
          field<&Receiver::repeat>("repeat", "how often it is reminded of what still fires"),
      },
      {.sparse = true});
  return type;
}

}  // namespace gpuyard::codec
