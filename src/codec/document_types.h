// The fields of each kind of document.
#pragma once

#include "codec/device_types.h"
#include "codec/price_types.h"
#include "codec/speed_types.h"
#include "model/document.h"

namespace gpuyard::codec {

const Record& describe(Tag<Pool>);
const Record& describe(Tag<Cluster>);
const Record& describe(Tag<Team>);
const Record& describe(Tag<User>);
const Record& describe(Tag<GpuModel>);
const Record& describe(Tag<Allotment>);
const Record& describe(Tag<Booking>);
const Record& describe(Tag<EnvironmentSpec>);
const Record& describe(Tag<Secret>);
const Record& describe(Tag<JobSpec>);
const Record& describe(Tag<ServiceSpec>);
const Record& describe(Tag<KnowledgeSpec>);
const Record& describe(Tag<Receiver>);
const Record& describe(Tag<NodeSpec>);
const Record& describe(Tag<Event>);

const Type& describe(Tag<Setting>);  // as a document, with its `kind`
const Type& describe(Tag<GpuRequest>);
const Type& describe(Tag<Variant>);
const Type& describe(Tag<Needs>);

const Type& describe(Tag<Cards>);
const Type& describe(Tag<Moment>);
const Type& describe(Tag<JobCommand>);
const Type& describe(Tag<Caller>);
const Type& describe(Tag<RunTime>);
const Type& describe(Tag<JobScript>);

// Takes any letter case.
Result<Kind> parse_kind(std::string_view input);

// A document's fields, without `kind` and `version`, as a setting of that kind.
Result<Setting> read_setting(Kind kind, const Value& fields, Reading reading);

}  // namespace gpuyard::codec
