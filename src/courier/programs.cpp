// The receivers that are programs, and take JSON as the server wrote it.
#include "courier/call.h"
#include "courier/media.h"
#include "fetch/digest.h"
#include "os/system.h"

namespace gpuyard::courier {

Status send_to_webhook(const Parcel& parcel) {
  const Receiver& receiver = parcel.receiver;
  const std::int64_t timestamp = unix_seconds(os::now());
  std::vector<std::string> headers = {text("Gpuyard-Timestamp: {}", timestamp)};
  if (receiver.secret) {
    const std::string signature =
        fetch::hmac_sha256(*receiver.secret, text("{}.{}", timestamp, parcel.json));
    headers.push_back("Gpuyard-Signature: sha256=" + fetch::hex(signature));
  }
  TRY(Call(receiver, receiver.url).post(parcel.json, std::move(headers)));
  return {};
}

Status send_to_alertmanager(const Parcel& parcel) {
  constexpr std::string_view route = "/api/v2/alerts";
  const Receiver& receiver = parcel.receiver;
  std::string url = receiver.url;
  if (url.ends_with('/')) url.pop_back();
  if (!url.ends_with(route)) url += route;
  std::vector<std::string> headers;
  if (receiver.secret && !receiver.username)
    headers.push_back("Authorization: Bearer " + *receiver.secret);
  TRY(Call(receiver, url).post(parcel.json, std::move(headers)));
  return {};
}

}  // namespace gpuyard::courier
