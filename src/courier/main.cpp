// gpuyard-notify: sends one message to one receiver. The server runs it; see parcel.h.
#include <unistd.h>

#include <csignal>

#include "base/text.h"
#include "codec/json.h"
#include "courier/media.h"
#include "fetch/http.h"
#include "os/file.h"
#include "os/system.h"

namespace {

using namespace gpuyard;
using namespace gpuyard::courier;

constexpr std::size_t shortest_token = 8;
constexpr std::size_t longest_reason = 300;

Status send(const Parcel& parcel) {
  TRY(check(parcel.receiver));
  fetch::start_http();
  switch (parcel.receiver.type) {
    case Medium::mail: return send_mail(parcel);
    case Medium::webhook: return send_to_webhook(parcel);
    case Medium::alertmanager: return send_to_alertmanager(parcel);
    case Medium::syslog: return send_to_syslog(parcel);
    default: return send_to_chat(parcel);
  }
}

void hide(std::string& reason, std::string_view secret) {
  constexpr std::string_view hidden = "(hidden)";
  for (std::size_t at = 0; (at = reason.find(secret, at)) != std::string::npos; at += hidden.size())
    reason.replace(at, secret.size(), hidden);
}

// A server's complaint often repeats the request, and auditors may read it.
std::string without_secrets(std::string reason, const Receiver& receiver) {
  if (receiver.secret && !receiver.secret->empty()) hide(reason, *receiver.secret);
  const auto endpoint = parse_endpoint(receiver.url);
  if (!endpoint || !endpoint->is_http() || endpoint->rest.size() <= 1) return reason;
  hide(reason, endpoint->rest);
  for (std::string_view rest = endpoint->rest; !rest.empty();) {
    const std::string_view piece = rest.substr(0, rest.find_first_of("/?&="));
    rest.remove_prefix(std::min(rest.size(), piece.size() + 1));
    if (piece.size() < shortest_token) continue;
    hide(reason, piece);
    hide(reason, fetch::url_decoded(piece));
  }
  return reason;
}

Fate fate_of(const Error& error) {
  if (error.fault == message_put_off) return Fate::put_off;
  return error.fault == message_refused ? Fate::refused : Fate::failed;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  signal(SIGPIPE, SIG_IGN);
  alarm(2 * time_limit / 1s);  // the server that would end it may be gone
  const auto parcel =
      argc == 1 && isatty(STDIN_FILENO) == 0
          ? os::read_all(STDIN_FILENO, mib(16), "the message")
                .and_then([](const std::string& json) { return codec::from_json<Parcel>(json); })
          : invalid("only the server runs this; see `gpuyard receiver test`");
  if (!parcel) {
    os::print(to_text(parcel.error()));
    return static_cast<int>(Fate::failed);
  }
  const Status sent = send(*parcel);
  if (sent) return static_cast<int>(Fate::sent);
  const std::string reason = without_secrets(to_text(sent.error()), parcel->receiver);
  os::print(clipped(printable(reason), longest_reason));
  return static_cast<int>(parcel->receiver.type == Medium::mail ? fate_of(sent.error())
                                                                : Fate::failed);
}
