// The ways to send a parcel. A failure is Fate::failed, unless its fault is one of the two below.
#pragma once

#include "courier/parcel.h"
#include "model/endpoint.h"

namespace gpuyard::courier {

inline constexpr Fault message_put_off = Fault::conflict;
inline constexpr Fault message_refused = Fault::forbidden;

Status send_mail(const Parcel& parcel);
Status send_to_webhook(const Parcel& parcel);
Status send_to_alertmanager(const Parcel& parcel);
Status send_to_chat(const Parcel& parcel);
Status send_to_syslog(const Parcel& parcel);

}  // namespace gpuyard::courier
