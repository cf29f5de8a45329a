// Apart from the SQL, so that the CLI can read these without loading SQLite.
#include "codec/node_types.h"
#include "codec/record.h"
#include "store/notices.h"

namespace gpuyard::codec {

using store::Notice;
using store::Preferences;

const Type& describe(Tag<Notice> /*unused*/) {
  static const Record type("StoredNotice",
                           {
                               field<&Notice::id>("id"),
                               field<&Notice::at>("at"),
                               field<&Notice::kind>("kind"),
                               field<&Notice::job>("job"),
                               field<&Notice::name>("name"),
                               field<&Notice::user>("user"),
                               field<&Notice::user_number>("user_number"),
                               field<&Notice::team>("team"),
                               field<&Notice::array>("array"),
                               field<&Notice::succeeded>("succeeded"),
                               field<&Notice::attempt>("attempt"),
                               field<&Notice::node>("node"),
                               field<&Notice::state>("state"),
                               field<&Notice::outcome>("outcome"),
                               field<&Notice::reason>("reason"),
                               field<&Notice::idle_for>("idle_for"),
                               field<&Notice::release>("release"),
                               field<&Notice::unattended>("unattended"),
                           },
                           {.sparse = true});
  return type;
}

const Type& describe(Tag<Preferences> /*unused*/) {
  static const Record type(
      "Preferences",
      {
          field<&Preferences::language>("language", "null: that of whoever asks or sends"),
          field<&Preferences::notices>("notices", "the kinds that are sent on beyond the inbox"),
          field<&Preferences::email>("email", "from the User; it cannot be set here"),
      });
  return type;
}

}  // namespace gpuyard::codec
