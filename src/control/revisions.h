// What a service's replicas are made from, and how one revision gives way to the next.
#pragma once

#include <optional>
#include <string>

#include "control/admission.h"

namespace gpuyard::control {

// With its team filled in, if the user may apply it.
Result<ServiceSpec> applied_by(const Config& present, const User& user, ServiceSpec service);

// Nothing if the replicas that it has will do. `next` has the service as it would be stored, and
// `given` has its caller. Fails if no node could ever run it.
Result<std::optional<Revision>> revision_for(const State& state, const Config& next,
                                             const User& user, const ServiceSpec& given, Time now);

// Begins to replace the replicas, or makes the first.
void deploy(State& state, const std::string& name, Revision revision, Time now);

// The rest is for this folder.

// Of its present one and the one that it could go back to, those that name the setting.
std::vector<const Revision*> revisions_that_need(const State& state, const ServiceSpec& service,
                                                 Kind kind, const std::string& name);

// New replicas read their environment and secrets as they are then, and run as whoever applied the
// service. So others may change the values of its secrets, but nothing that would run their code.
// The same holds for the secrets of a job, which each attempt reads afresh.
Status spares_others_work(const State& state, const User& user, const Setting& setting);

// The job of one more replica.
Result<Admission> admit_replica(const State& state, const Config& config,
                                const ServiceSpec& service, const Revision& revision,
                                const std::optional<std::string>& spare_in, Time now);

// The service's document goes back too, so that applying the new one again tries again.
void roll_back(State& state, Deployment& deployment, Time now);

}  // namespace gpuyard::control
