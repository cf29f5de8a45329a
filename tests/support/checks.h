// Short ways to say that a Result is a value, or a certain error.
#pragma once

#include <gtest/gtest.h>

#include <stdexcept>

#include "base/result.h"

namespace gpuyard {

// The value. An error ends the test with its text.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(to_text(result.error()));
  return unwrap(std::move(result));
}

// The error as a user would read it.
template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "(accepted)" : to_text(result.error());
}

template <class T>
std::optional<Fault> fault_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error().fault);
}

inline testing::AssertionResult mentions(std::string_view whole, std::string_view part) {
  if (whole.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "[" << part << "] is not in [" << whole << "]";
}

}  // namespace gpuyard

#define EXPECT_MENTIONS(...) EXPECT_TRUE(::gpuyard::mentions(__VA_ARGS__))
