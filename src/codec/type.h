// How a C++ type is read from a document, written as JSON and described in a schema.
//
// A type takes part by declaring, in this namespace, `const Type& describe(Tag<T>)`. For a struct
// that is one list of fields: see codec/record.h.
#pragma once

#include <map>
#include <string>

#include "base/enum_names.h"
#include "base/result.h"
#include "base/units.h"

namespace gpuyard::codec {

struct Value;
class JsonWriter;
class Type;

// People's documents are read strictly. What another release wrote is read leniently, passing over
// the keys that this one does not know.
enum class Reading : std::uint8_t { strict, lenient };

// The records that a schema refers to, by name.
using NamedTypes = std::map<std::string, const Type*>;

class Type {
 public:
  virtual ~Type() = default;
  virtual Status read(const Value& value, void* object, Reading reading) const = 0;
  virtual void write(const void* object, JsonWriter& out) const = 0;
  // The members of an OpenAPI 3.1 schema. A record writes a reference, and adds itself to `named`.
  virtual void schema(JsonWriter& out, NamedTypes& named) const = 0;
  virtual void definition(JsonWriter& out, NamedTypes& named) const { schema(out, named); }
  // Whether it holds nothing: an empty optional, list or map.
  virtual bool empty(const void* /*object*/) const { return false; }
};

template <class T>
struct Tag {};

const Type& describe(Tag<std::string>);
const Type& describe(Tag<bool>);
const Type& describe(Tag<int>);
const Type& describe(Tag<std::int64_t>);
const Type& describe(Tag<double>);
const Type& describe(Tag<Bytes>);     // "20G"
const Type& describe(Tag<Cpus>);      // 0.5
const Type& describe(Tag<Money>);     // "0.18"
const Type& describe(Tag<Duration>);  // "1h30m"
const Type& describe(Tag<Time>);      // Unix seconds, with up to three decimals

}  // namespace gpuyard::codec
