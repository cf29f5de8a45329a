#include "notify/records.h"

#include "codec/node_types.h"
#include "codec/record.h"

namespace gpuyard::notify {

std::optional<std::int64_t> silencer_of(const Trouble& trouble,
                                        const std::vector<Silence>& silences) {
  for (const Silence& silence : silences) {
    const SilenceTerms& terms = silence.terms;
    if (terms.kind.value_or(trouble.kind) == trouble.kind &&
        (!terms.cluster || terms.cluster == trouble.cluster) &&
        (!terms.node || terms.node == trouble.node))
      return silence.id;
  }
  return std::nullopt;
}

}  // namespace gpuyard::notify

namespace gpuyard::codec {

using namespace notify;
using store::Notice;

namespace {

// `path` leads from the record to its Alert.
template <auto... path>
std::vector<Field> alert_fields(std::initializer_list<Field> more) {
  std::vector<Field> fields = {
      field<path..., &Alert::id>("id"),
      field<path..., &Alert::trouble, &Trouble::kind>("kind"),
      field<path..., &Alert::trouble, &Trouble::severity>("severity"),
      field<path..., &Alert::trouble, &Trouble::cluster>("cluster"),
      field<path..., &Alert::trouble, &Trouble::node>("node", "null for the server itself"),
      field<path..., &Alert::trouble, &Trouble::card>("card", "its index"),
      field<path..., &Alert::trouble, &Trouble::model>("model"),
      field<path..., &Alert::trouble, &Trouble::uuid>("uuid"),
      field<path..., &Alert::trouble, &Trouble::receiver>("receiver", "that keeps failing"),
      field<path..., &Alert::trouble, &Trouble::simulated>("simulated"),
      field<path..., &Alert::trouble, &Trouble::symptom>("symptom"),
      field<path..., &Alert::trouble, &Trouble::detail>("detail", "in English"),
      field<path..., &Alert::since>("since"),
      field<path..., &Alert::cleared_at>("cleared_at"),
  };
  fields.insert(fields.end(), more);
  return fields;
}

template <auto terms>
std::vector<Field> silence_fields(std::vector<Field> fields) {
  fields.push_back(field<terms, &SilenceTerms::kind>("kind", "null: every kind"));
  fields.push_back(field<terms, &SilenceTerms::cluster>("cluster"));
  fields.push_back(field<terms, &SilenceTerms::node>("node"));
  fields.push_back(field<terms, &SilenceTerms::note>("note"));
  return fields;
}

template <auto... path>
std::vector<Field> standing_fields(std::vector<Field> fields) {
  fields.push_back(field<path..., &Standing::last_sent>("last_sent"));
  fields.push_back(field<path..., &Standing::last_error>("last_error", "since then"));
  fields.push_back(field<path..., &Standing::failures>("failures", "in a row"));
  fields.push_back(field<path..., &Standing::dropped>("dropped", "messages that were given up"));
  return fields;
}

}  // namespace

const Type& describe(Tag<Alert> /*unused*/) {
  static const Record type("StoredAlert", alert_fields<>({}), {.sparse = true});
  return type;
}

const Type& describe(Tag<AlertRecord> /*unused*/) {
  static const Record type("Alert", alert_fields<&AlertRecord::alert>({
                                        field<&AlertRecord::summary>("summary"),
                                        field<&AlertRecord::silenced_by>("silenced_by"),
                                    }));
  return type;
}

const Type& describe(Tag<SilenceRequest> /*unused*/) {
  static const Record type("SilenceRequest",
                           silence_fields<&SilenceRequest::terms>({
                               field<&SilenceRequest::length>("for", "from now").required(),
                           }));
  return type;
}

const Type& describe(Tag<Silence> /*unused*/) {
  static const Record type("Silence", silence_fields<&Silence::terms>({
                                          field<&Silence::id>("id"),
                                          field<&Silence::until>("until"),
                                          field<&Silence::created_by>("created_by"),
                                      }));
  return type;
}

const Type& describe(Tag<notify::Standing> /*unused*/) {
  static const Record type("StoredStanding", standing_fields<>({}));
  return type;
}

const Type& describe(Tag<ReceiverRecord> /*unused*/) {
  static const Record type("ReceiverState",
                           standing_fields<&ReceiverRecord::standing>({
                               field<&ReceiverRecord::name>("name"),
                               field<&ReceiverRecord::type>("type"),
                               field<&ReceiverRecord::hears>("hears"),
                               field<&ReceiverRecord::waiting>("waiting", "messages"),
                           }));
  return type;
}

const Type& describe(Tag<TestResult> /*unused*/) {
  static const Record type("ReceiverTest", {
                                               field<&TestResult::sent>("sent"),
                                               field<&TestResult::error>("error"),
                                           });
  return type;
}

const Type& describe(Tag<NoticeRecord> /*unused*/) {
  constexpr auto notice = &NoticeRecord::notice;
  static const Record type("Notice",
                           {
                               field<notice, &Notice::id>("id"),
                               field<notice, &Notice::at>("at"),
                               field<notice, &Notice::kind>("kind"),
                               field<notice, &Notice::job>("job"),
                               field<notice, &Notice::name>("name"),
                               field<notice, &Notice::user>("user"),
                               field<notice, &Notice::team>("team"),
                               field<notice, &Notice::state>("state", "in which it ended"),
                               field<notice, &Notice::array>("array", "its size, if it is one"),
                               field<notice, &Notice::succeeded>("succeeded", "of an ended array"),
                               field<&NoticeRecord::summary>("summary"),
                               field<&NoticeRecord::read>("read"),
                           });
  return type;
}

const Type& describe(Tag<ReadRequest> /*unused*/) {
  static const Record type("NoticesRead",
                           {field<&ReadRequest::through>("through", "a notice's id").required()});
  return type;
}

const Type& describe(Tag<Unread> /*unused*/) {
  static const Record type("NoticesUnread", {field<&Unread::unread>("unread")});
  return type;
}

}  // namespace gpuyard::codec
