// What users send to knowledge bases, and see of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/type.h"

namespace gpuyard::knowledge {

// A larger document is sent in parts.
inline constexpr Bytes part_size = mib(8);

enum class DocumentState : std::uint8_t { reading, ready, failed };
constexpr auto names_of(DocumentState /*unused*/) {
  return names("reading", "ready", "failed");
}

struct DocumentRecord {
  std::int64_t id = 0;  // of this version
  std::string name;
  DocumentState state = DocumentState::reading;
  std::optional<std::string> note;
  std::int64_t bytes = 0;
  std::optional<int> pages;
  std::int64_t passages = 0;
  std::int64_t vectors = 0;
  std::string added_by;
  Time added_at;
};

struct BaseRecord {
  std::string name;
  std::string team;
  std::optional<std::string> embedding;
  std::int64_t documents = 0;
  std::int64_t reading = 0;
  std::int64_t failed = 0;
  std::int64_t passages = 0;
  std::int64_t vectors = 0;
  std::optional<std::string> reading_trouble;
  std::optional<std::string> trouble;
};

struct Received {
  std::int64_t bytes = 0;
};

struct SearchRequest {
  std::string query;
  std::optional<int> limit;
};

struct Citation {
  int index = 0;
  std::string knowledge;
  std::string team;
  std::string document;
  std::optional<int> page;
  std::optional<std::string> heading;
  std::string text;
  double score = 0;
  std::vector<std::string> found_by;
};

struct Found {
  std::vector<Citation> passages;
  std::vector<std::string> warnings;
};

}  // namespace gpuyard::knowledge

namespace gpuyard::codec {

const Type& describe(Tag<knowledge::DocumentRecord>);
const Type& describe(Tag<knowledge::BaseRecord>);
const Type& describe(Tag<knowledge::Received>);
const Type& describe(Tag<knowledge::SearchRequest>);
const Type& describe(Tag<knowledge::Citation>);
const Type& describe(Tag<knowledge::Found>);

}  // namespace gpuyard::codec
