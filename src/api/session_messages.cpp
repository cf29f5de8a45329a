#include "api/session_messages.h"

#include "codec/record.h"

namespace gpuyard::codec {

using namespace api;

const Type& describe(Tag<SignIn> /*unused*/) {
  static const Record type(
      "SignIn",
      {
          field<&SignIn::user>("user"),
          field<&SignIn::password>("password"),
          field<&SignIn::link>("link", "in place of both: the last part of a link's path"),
      });
  return type;
}

const Type& describe(Tag<OpenedSession> /*unused*/) {
  static const Record type(
      "OpenedSession",
      {
          field<&OpenedSession::key>("key", "send it with the cookie, in the header X-Session-Key"),
          field<&OpenedSession::user>("user"),
          field<&OpenedSession::expires_at>("expires_at"),
      });
  return type;
}

const Type& describe(Tag<Account> /*unused*/) {
  static const Record type(
      "Account", {
                     field<&Account::user>("user"),
                     field<&Account::role>("role"),
                     field<&Account::teams>("teams"),
                     field<&Account::unix_account>("unix"),
                     field<&Account::has_password>("has_password"),
                     field<&Account::must_give_password>("must_give_password", "to set another"),
                     field<&Account::currency>("currency", "the pool's"),
                     field<&Account::version>("version", "the server's"),
                 });
  return type;
}

const Type& describe(Tag<LinkRequest> /*unused*/) {
  static const Record type(
      "LinkRequest", {
                         field<&LinkRequest::user>("user", "for admins; left out: the caller"),
                         field<&LinkRequest::expires>("expires", "at most 7d; left out: 10m"),
                     });
  return type;
}

const Type& describe(Tag<IssuedLink> /*unused*/) {
  static const Record type(
      "IssuedLink", {
                        field<&IssuedLink::url>("url"),
                        field<&IssuedLink::path>("path", "the url without the server's address"),
                        field<&IssuedLink::user>("user"),
                        field<&IssuedLink::expires_at>("expires_at"),
                    });
  return type;
}

const Type& describe(Tag<PasswordChange> /*unused*/) {
  static const Record type("PasswordChange",
                           {
                               field<&PasswordChange::password>("password").required(),
                               field<&PasswordChange::current>("current"),
                           });
  return type;
}

}  // namespace gpuyard::codec
