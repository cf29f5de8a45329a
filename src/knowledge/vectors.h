// Vectors at a byte for each dimension, and the search for the nearest by a scan of them all.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuyard::knowledge {

using Vector = std::vector<float>;

inline constexpr std::size_t max_dimensions = 8192;

// Its direction, as it is stored: signed bytes, scaled so that the largest is 127.
std::string packed(const Vector& vector);
// Of two that are packed. 0 if they differ in length.
double cosine(std::string_view one, std::string_view other);

// Packed vectors, by document, so that removing one moves no other.
class VectorIndex {
 public:
  void add(std::int64_t document, std::int64_t passage, std::string_view vector);
  void remove(std::int64_t document) { documents_.erase(document); }
  // Gives back the room that adding has reserved.
  void compact(std::int64_t document);

  // The passages with the greatest cosine, if that is above 0, the nearest first.
  std::vector<std::int64_t> nearest(const Vector& query, std::size_t limit) const;

 private:
  struct Entry {
    std::int64_t passage;
    float inverse_length;
  };
  struct Block {
    std::vector<Entry> entries;
    std::string bytes;
  };

  std::map<std::int64_t, Block> documents_;
};

}  // namespace gpuyard::knowledge
