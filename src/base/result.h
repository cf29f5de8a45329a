// Expected failures as values, and checks of invariants that stay on in release builds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

#include "base/format.h"

namespace gpuyard {

// What kind of thing went wrong. It decides the HTTP status and the exit status.
enum class Fault : std::uint8_t {
  invalid,          // the input is wrong
  unauthenticated,  // no valid identity, ours or the peer's
  forbidden,
  not_found,
  conflict,     // right in itself, but not in the present state
  no_space,     // a disk is full
  unreachable,  // no connection was made, so the request was not sent
  unavailable,  // may pass; the request may or may not have arrived
  internal,
};

struct Error {
  Fault fault = Fault::internal;
  std::string message;  // what is wrong, and what to do
  std::string field;    // the path within a document, such as "prices.A100"; may be empty
  std::string file;
  int line = 0;  // from 1; 0 if unknown
};

// "job.yaml:4: gpus: no model ...", leaving out what is unknown.
std::string to_text(const Error& error);

template <class T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;
using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(Fault fault, std::string_view pattern, const Args&... arguments) {
  return Failure(Error{.fault = fault, .message = text(pattern, arguments...)});
}

template <class... Args>
Failure invalid(std::string_view pattern, const Args&... arguments) {
  return fail(Fault::invalid, pattern, arguments...);
}

// Puts `field` in front of the failure's path.
Failure in_field(std::string_view field, Failure failure);

template <class T>
Result<T> in_field(std::string_view field, Result<T> result) {
  if (result) return result;
  return in_field(field, Failure(std::move(result.error())));
}

template <class T>
T unwrap(Result<T>&& result) {
  return *std::move(result);
}
inline void unwrap(Status&& /*status*/) {}

[[noreturn]] void broken_invariant(const char* condition, const char* file, int line);

}  // namespace gpuyard

// Yields the value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                     \
  ({                                                                 \
    auto tried = (__VA_ARGS__);                                      \
    if (!tried) return ::gpuyard::Failure(std::move(tried.error())); \
    ::gpuyard::unwrap(std::move(tried));                             \
  })

#define INVARIANT(...) \
  ((__VA_ARGS__) ? void() : ::gpuyard::broken_invariant(#__VA_ARGS__, __FILE__, __LINE__))
