// A service's fields as flags.
#pragma once

#include <vector>

#include "codec/value.h"
#include "model/service.h"
#include "os/command_line.h"

namespace gpuyard::cli {

std::vector<os::Flag> service_flags();

// As far as it is given, and unchecked. Its name may be empty. What follows "--" is for the engine
// if there is a model, and else the command.
Result<ServiceSpec> service_in(const os::Arguments& arguments);

// With its kind, and without the fields that have their defaults.
codec::Value document_of(const ServiceSpec& service);

// Names the flag in place of the field.
Failure as_of_a_flag(Error error);

}  // namespace gpuyard::cli
