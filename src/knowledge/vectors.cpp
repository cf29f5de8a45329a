#include "knowledge/vectors.h"

#include <algorithm>
#include <cmath>
#include <functional>

#ifdef __x86_64__
#define WITH_AVX2_IF_THERE __attribute__((target_clones("avx2", "default")))
#else
#define WITH_AVX2_IF_THERE
#endif

namespace gpuyard::knowledge {
namespace {

// A query is finer than what is stored, as far as the sum of products still fits 31 bits.
constexpr int stored_scale = 127;
constexpr int query_scale = INT32_MAX / stored_scale / max_dimensions;

template <class Out>
Out scaled(const Vector& vector, int scale) {
  float largest = 0;
  for (const float value : vector) largest = std::max(largest, std::abs(value));
  Out out(vector.size(), 0);
  if (largest == 0) return out;
  std::ranges::transform(vector, out.begin(),
                         [&](float value) { return std::lrint(value / largest * scale); });
  return out;
}

template <class T>
std::int32_t sum_of_products(const std::int8_t* one, const T* other, std::size_t size) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < size; ++i) sum += std::int16_t{one[i]} * std::int16_t{other[i]};
  return sum;
}

WITH_AVX2_IF_THERE
std::int32_t dot_with_query(const std::int8_t* stored, const std::int16_t* query,
                            std::size_t size) {
  return sum_of_products(stored, query, size);
}

const std::int8_t* numbers_of(std::string_view vector) {
  return reinterpret_cast<const std::int8_t*>(vector.data());
}

double dot(std::string_view one, std::string_view other) {
  return sum_of_products(numbers_of(one), numbers_of(other), one.size());
}

}  // namespace

std::string packed(const Vector& vector) {
  return scaled<std::string>(vector, stored_scale);
}

double cosine(std::string_view one, std::string_view other) {
  if (one.size() != other.size()) return 0;
  if (one == other) return 1;
  return dot(one, other) / std::max(1.0, std::sqrt(dot(one, one) * dot(other, other)));
}

void VectorIndex::add(std::int64_t document, std::int64_t passage, std::string_view vector) {
  Block& block = documents_[document];
  const double length = std::sqrt(std::max(1.0, dot(vector, vector)));
  block.entries.push_back({passage, static_cast<float>(1 / length)});
  block.bytes += vector;
}

void VectorIndex::compact(std::int64_t document) {
  if (const auto found = documents_.find(document); found != documents_.end())
    found->second.bytes.shrink_to_fit();
}

std::vector<std::int64_t> VectorIndex::nearest(const Vector& query, std::size_t limit) const {
  const auto numbers = scaled<std::vector<std::int16_t>>(query, query_scale);
  std::vector<std::pair<float, std::int64_t>> best;  // a heap, with the worst in front
  for (const auto& [_, block] : documents_) {
    if (block.bytes.size() != block.entries.size() * numbers.size()) continue;
    const std::int8_t* stored = numbers_of(block.bytes);
    for (const auto& [passage, inverse_length] : block.entries) {
      const float score = dot_with_query(stored, numbers.data(), numbers.size()) * inverse_length;
      stored += numbers.size();
      if (score <= (best.size() < limit ? 0 : best.front().first)) continue;
      best.emplace_back(score, passage);
      std::ranges::push_heap(best, std::greater());
      if (best.size() <= limit) continue;
      std::ranges::pop_heap(best, std::greater());
      best.pop_back();
    }
  }
  std::ranges::sort_heap(best, std::greater());
  std::vector<std::int64_t> passages(best.size());
  std::ranges::transform(best, passages.begin(), [](const auto& entry) { return entry.second; });
  return passages;
}

}  // namespace gpuyard::knowledge
