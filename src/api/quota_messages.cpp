#include "api/quota_messages.h"

#include "codec/document_types.h"

namespace gpuyard::codec {

using namespace api;

const Type& describe(Tag<TeamMember> /*unused*/) {
  static const Record type("TeamMember", {
                                             field<&TeamMember::name>("name"),
                                             field<&TeamMember::role>("role"),
                                         });
  return type;
}

const Type& describe(Tag<AdoptRequest> /*unused*/) {
  static const Record type(
      "AdoptRequest",
      {
          field<&AdoptRequest::teams>("teams", "to names of nodes, or shell patterns").required(),
          field<&AdoptRequest::dry_run>("dry_run"),
      });
  return type;
}

const Type& describe(Tag<QuotaRequest> /*unused*/) {
  static const Record type(
      "QuotaRequest",
      {
          field<&QuotaRequest::wish, &Wish::team>("team", "left out: the caller's only one"),
          field<&QuotaRequest::wish, &Wish::gpus>("gpus", "beside the team's quota").required(),
          field<&QuotaRequest::wish, &Wish::from>("from", "left out: once it is approved"),
          field<&QuotaRequest::wish, &Wish::until>("until", "left out: for good"),
          field<&QuotaRequest::note>("note"),
      },
      {.sparse = true});
  return type;
}

const Type& describe(Tag<GiftRequest> /*unused*/) {
  static const Record type(
      "GiftRequest",
      {
          field<&GiftRequest::wish, &Wish::team>("team", "the giver; left out: the caller's"),
          field<&GiftRequest::to>("to").required(),
          field<&GiftRequest::wish, &Wish::gpus>("gpus").required(),
          field<&GiftRequest::wish, &Wish::from>("from", "left out: at once"),
          field<&GiftRequest::wish, &Wish::until>("until").required(),
          field<&GiftRequest::note>("note"),
      },
      {.sparse = true});
  return type;
}

const Type& describe(Tag<BookingRequest> /*unused*/) {
  static const Record type("BookingRequest",
                           {
                               field<&BookingRequest::wish, &Wish::team>("team").required(),
                               field<&BookingRequest::wish, &Wish::gpus>("gpus").required(),
                               field<&BookingRequest::wish, &Wish::from>("from").required(),
                               field<&BookingRequest::wish, &Wish::until>("until").required(),
                               field<&BookingRequest::name>("name", "left out: one is made up"),
                           },
                           {.sparse = true});
  return type;
}

const Type& describe(Tag<ApprovalRequest> /*unused*/) {
  static const Record type("ApprovalRequest",
                           {
                               field<&ApprovalRequest::until>("until", "left out: as was asked"),
                               field<&ApprovalRequest::for_good>("for_good"),
                           },
                           {.sparse = true});
  return type;
}

const Type& describe(Tag<GrantChange> /*unused*/) {
  static const Record type("GrantChange", {
                                              field<&GrantChange::grant>("grant"),
                                              field<&GrantChange::warnings>("warnings"),
                                          });
  return type;
}

}  // namespace gpuyard::codec
