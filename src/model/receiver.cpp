#include "model/receiver.h"

#include <algorithm>

#include "base/text.h"
#include "model/endpoint.h"

namespace gpuyard {
namespace {

constexpr std::string_view hidden = "(hidden)";
constexpr std::size_t longest_credential = 4096;
constexpr std::size_t longest_ca = 256 << 10;
constexpr std::size_t max_addresses = 50;
constexpr Duration longest_group_wait = 1h;
constexpr Duration shortest_repeat = 1min;

std::vector<std::string_view> schemes_of(Medium type) {
  if (type == Medium::mail) return {"smtp://", "smtps://"};
  if (type == Medium::syslog) return {"udp://", "tcp://", "unix://"};
  return {"https://", "http://"};
}

Status check_url(const Receiver& receiver) {
  const auto schemes = schemes_of(receiver.type);
  const auto begins = [&](std::string_view scheme) { return receiver.url.starts_with(scheme); };
  if (std::ranges::none_of(schemes, begins))
    return invalid("for {} it must begin with {}", receiver.type, joined(schemes, " or "));
  const Endpoint endpoint = TRY(parse_endpoint(receiver.url));
  if (!endpoint.is_http() && endpoint.scheme != "unix" && endpoint.rest.size() > 1)
    return invalid("for {} it must end after the host and port", receiver.type);
  if (receiver.type == Medium::alertmanager && endpoint.rest.find('?') != std::string::npos)
    return invalid("cannot have a query; write it as http://alertmanager.example.edu:9093");
  return {};
}

Status check_credential(const std::optional<std::string>& given) {
  if (!given) return {};
  if (given->empty()) return invalid("is empty; leave it out if there is none");
  if (given->size() > longest_credential) return invalid("is over {} bytes", longest_credential);
  return printable(*given) == *given ? Status() : invalid("has control characters in it");
}

// A field that would have no effect is refused, so that nobody relies on it.
Status check_what_applies(const Receiver& receiver) {
  const Medium type = receiver.type;
  const bool mail = type == Medium::mail;
  const bool keyless = type == Medium::wecom || type == Medium::slack || type == Medium::syslog;
  for (const auto& [stray, field] :
       {std::pair{receiver.username && !mail && type != Medium::alertmanager, "username"},
        {receiver.secret && keyless, "secret"},
        {receiver.ca && type == Medium::syslog, "ca"},
        {receiver.plaintext && !mail, "plaintext"},
        {receiver.from && !mail, "from"},
        {!receiver.to.empty() && !mail, "to"},
        {receiver.repeat && type == Medium::alertmanager, "repeat"}}) {
    if (stray) return in_field(field, invalid("has no use with type {}; leave it out", type));
  }
  return {};
}

Status check_mail(const Receiver& receiver) {
  if (!receiver.from) return in_field("from", invalid("is missing; give the sender's address"));
  TRY(in_field("from", check_mail_address(*receiver.from)));
  if (receiver.to.size() > max_addresses)
    return in_field("to", invalid("has more than {} addresses; use a list's", max_addresses));
  for (const std::string& address : receiver.to) TRY(in_field("to", check_mail_address(address)));
  if (receiver.secret && !receiver.username)
    return in_field("username", invalid("is missing; say whose password the secret is"));
  if (receiver.plaintext && (receiver.secret || receiver.ca || receiver.url.starts_with("smtps:")))
    return in_field("plaintext", invalid("cannot go with smtps, a ca or a password"));
  return {};
}

Status check_topics(const Receiver& receiver) {
  if (receiver.hears.empty()) return in_field("hears", invalid("must name alerts or notices"));
  const bool notices = hears(receiver, Topic::notices);
  if (notices && receiver.type == Medium::alertmanager)
    return in_field("hears", invalid("an Alertmanager takes only alerts"));
  if (!notices && !receiver.teams.empty())
    return in_field("teams", invalid("chooses among notices, so add them: hears: [notices]"));
  if (!hears(receiver, Topic::alerts) && !receiver.to.empty())
    return in_field("to", invalid("is for alerts; a notice goes to the email of its User"));
  return {};
}

// Whether what was entrusted to `stored` would reach the same party, as well protected.
bool same_party(const Receiver& given, const Receiver& stored) {
  const auto here = parse_endpoint(given.url);
  const auto there = parse_endpoint(stored.url);
  return here && there && here->origin() == there->origin() && given.type == stored.type &&
         given.ca == stored.ca;
}

}  // namespace

Status check(const Receiver& receiver) {
  TRY(in_field("url", check_url(receiver)));
  TRY(check_what_applies(receiver));
  TRY(in_field("username", check_credential(receiver.username)));
  TRY(in_field("secret", check_credential(receiver.secret)));
  if (receiver.username && !receiver.secret)
    return in_field("secret", invalid("is missing; give the password of that username"));
  if (const auto& ca = receiver.ca) {
    if (ca->size() > longest_ca || ca->find("-----BEGIN CERTIFICATE-----") == std::string::npos ||
        ca->find("PRIVATE KEY") != std::string::npos) {
      return in_field("ca", invalid("must be the text of PEM certificates, with no private key"));
    }
  }
  if (receiver.type == Medium::mail) TRY(check_mail(receiver));
  TRY(check_topics(receiver));
  if (receiver.group_wait > longest_group_wait)
    return in_field("group_wait", invalid("is more than {}", duration_text(longest_group_wait)));
  if (receiver.repeat.value_or(shortest_repeat) < shortest_repeat)
    return in_field("repeat", invalid("must be {} or more", duration_text(shortest_repeat)));
  return {};
}

Status check_mail_address(std::string_view address) {
  constexpr std::size_t longest = 254;
  const auto plain = [](char c) {
    return c > ' ' && c <= '~' &&
           std::string_view("<>()[],;:\\\"").find(c) == std::string_view::npos;
  };
  const auto parts = split(address, '@');
  if (address.size() <= longest && std::ranges::all_of(address, plain) && parts.size() == 2 &&
      !parts[0].empty() && !parts[1].empty())
    return {};
  return invalid("{} is no mail address; write it as li@example.edu", quoted(address));
}

Receiver blanked(Receiver receiver) {
  if (receiver.secret) receiver.secret = hidden;
  const auto endpoint = parse_endpoint(receiver.url);
  if (!endpoint) receiver.url = hidden;
  if (endpoint && endpoint->is_http() && endpoint->rest.size() > 1)
    receiver.url = text("{}/{}", endpoint->origin(), hidden);
  return receiver;
}

Result<Receiver> unblanked(Receiver given, const Receiver* stored) {
  const bool kept = stored != nullptr && same_party(given, *stored);
  const auto refusal = [](const char* field) {
    return in_field(field, invalid("has {} in place of its value, which serves only a stored "
                                   "receiver of the same name, type, host and ca; give it in full",
                                   hidden));
  };
  if (given.url.find(hidden) != std::string::npos) {
    if (!kept || given.url != blanked(*stored).url) return refusal("url");
    given.url = stored->url;
  }
  if (given.secret == hidden) {
    if (!kept || !stored->secret) return refusal("secret");
    given.secret = stored->secret;
  }
  return given;
}

}  // namespace gpuyard
