// What the server and gpuyard-extract agree on.
//
//   gpuyard-extract NAME    reads a document on stdin, and prints its Extraction as JSON
//
// A document may have taken the program over, so the server trusts nothing that it prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/record.h"

namespace gpuyard::extract {

inline constexpr std::string_view program = "gpuyard-extract";

inline constexpr Bytes max_document = mib(128);
inline constexpr Bytes max_text = mib(32);
inline constexpr Bytes max_output = mib(96);
inline constexpr Bytes max_memory = gib(2);
inline constexpr Duration max_time = 2min;
inline constexpr std::size_t max_passages = 50'000;

// About 250 tokens of English, or 333 Chinese characters.
inline constexpr std::size_t max_passage_bytes = 1000;
inline constexpr std::size_t max_heading_bytes = 300;

struct Passage {
  std::string text;
  std::optional<int> page;             // from 1
  std::optional<std::string> heading;  // with those above it: "Method > Data"
};

struct Extraction {
  std::vector<Passage> passages;
  std::optional<int> pages;
  std::optional<std::string> note;  // why there are no passages, or what they leave out
};

}  // namespace gpuyard::extract

namespace gpuyard::codec {

inline const Type& describe(Tag<extract::Passage> /*unused*/) {
  using R = extract::Passage;
  static const Record type(
      "Passage", {field<&R::text>("text"), field<&R::page>("page"), field<&R::heading>("heading")},
      {.sparse = true});
  return type;
}

inline const Type& describe(Tag<extract::Extraction> /*unused*/) {
  using R = extract::Extraction;
  static const Record type("Extraction", {field<&R::passages>("passages"),
                                          field<&R::pages>("pages"), field<&R::note>("note")});
  return type;
}

}  // namespace gpuyard::codec
