// Fills one knowledge base through the server's own code, and times searches in it.
//
//   bench-knowledge FOLDER
//
// The text is generated, and the vectors come from a stand-in for an embedding model.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <random>
#include <span>

#include "base/text.h"
#include "knowledge/base.h"
#include "os/system.h"

namespace {

using namespace gpuyard;
using namespace gpuyard::knowledge;
using Words = std::vector<int>;  // by their rank in frequency

constexpr int documents = 1000;
constexpr int passages_of_each = 100;
constexpr int dimensions = 1024;
constexpr int vocabulary = 50'000;
constexpr int queries = 500;  // of each kind
constexpr double target_ms = 50;
constexpr double least_found = 0.9;  // or speed would say nothing

std::discrete_distribution<int> zipf(int size) {
  return {static_cast<std::size_t>(size), 0, static_cast<double>(size),
          [](double middle) { return 1 / (middle + 0.5); }};
}

// Words, and in Chinese also characters, are as unequally common as in real text.
class Language {
 public:
  Language(bool chinese, std::mt19937& random) : chinese_(chinese), ranks_(zipf(vocabulary)) {
    auto characters = zipf(3500);
    for (int rank = 0; rank < vocabulary; ++rank) {
      std::string& word = words_.emplace_back();
      const int size = chinese ? (rank < 20 ? 1 : 2 + rank % 5 / 4) : 2 + std::log(rank + 1) * 0.6;
      for (int i = 0; i < size; ++i) {
        const int point = 0x4e00 + characters(random);
        word += chinese ? std::string{static_cast<char>(0xe0 | point >> 12),
                                      static_cast<char>(0x80 | (point >> 6 & 0x3f)),
                                      static_cast<char>(0x80 | (point & 0x3f))}
                        : std::string(1, static_cast<char>('a' + random() % 26));
      }
    }
  }

  Words passage(std::mt19937& random) {
    Words words;
    for (std::size_t bytes = 0; bytes < 900; bytes += words_[words.back()].size() + !chinese_)
      words.push_back(ranks_(random));
    return words;
  }

  std::string written(const Words& words) const {
    std::string out;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const bool last = i % 15 == 14;
      out.append(words_[words[i]]).append(chinese_ ? (last ? "。" : "") : (last ? ". " : " "));
    }
    return out;
  }

 private:
  bool chinese_;
  std::discrete_distribution<int> ranks_;
  std::vector<std::string> words_;
};

// The stand-in: each word adds to 16 dimensions of its own choosing, the more the rarer it is.
Vector embedded(const Words& words, int language) {
  Vector vector(dimensions);
  for (const int rank : words) {
    std::minstd_rand choice(2 * rank + language + 1);
    choice.discard(2);
    const float weight = std::log(rank + 1);
    for (int i = 0; i < 16; ++i) {
      const auto bits = choice() >> 8;
      vector[bits / 2 % dimensions] += bits % 2 == 0 ? weight : -weight;
    }
  }
  return vector;
}

double milliseconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

class Bench {
 public:
  explicit Bench(Base& base) : base_(base) {}

  Status fill() {
    const Maker maker{"stand-in", packed(embedded({1000}, 0))};
    TRY(base_.expect_vectors_of(maker));
    for (int number = 0; number < documents; ++number) {
      Language& language = languages_[number % 2];
      extract::Extraction extraction;
      for (int page = 1; page <= passages_of_each; ++page) {
        passages_.push_back(language.passage(random_));
        extraction.passages.push_back({language.written(passages_.back()), page});
      }
      const std::string upload = text("{:016x}", number);
      TRY(base_.receive(upload, 0, upload));
      TRY(base_.add(std::to_string(number), upload, "bench"));
      TRY(base_.finish_reading(*TRY(base_.next_unread()), extraction));
      std::vector<Vector> vectors;
      for (const Words& words : std::span(passages_).last(passages_of_each))
        vectors.push_back(embedded(words, number % 2));
      TRY(base_.store_vectors(*TRY(base_.next_batch(passages_of_each)), maker, vectors));
    }
    return {};
  }

  // Queries of so many neighbouring words of one passage; or, if `common`, of the 100 commonest.
  Result<bool> measure(std::string_view name, int language, int size, bool common) {
    std::vector<double> times;
    int found = 0;
    for (int i = 0; i < queries; ++i) {
      const int document = random_() % (documents / 2) * 2 + language;
      const int page = random_() % passages_of_each + 1;
      const Words& source = passages_[document * passages_of_each + page - 1];
      const auto from = source.begin() + random_() % (source.size() - size);
      Words words(from, from + size);
      if (common) std::ranges::generate(words, [&] { return random_() % 100; });
      const std::string query = languages_[language].written(words);
      const Vector vector = embedded(words, language);

      const auto start = std::chrono::steady_clock::now();
      const std::vector<Citation> best = TRY(base_.search(query, vector, 5));
      times.push_back(milliseconds_since(start));
      if (best.size() != 5) return invalid("a search found only {} passages", best.size());
      found += std::ranges::any_of(best, [&](const Citation& one) {
        return one.document == std::to_string(document) && one.page == page;
      });
    }
    std::ranges::sort(times);
    const double p95 = times[queries * 95 / 100];
    const bool holds = p95 < target_ms && (common || found >= least_found * queries);
    os::print(text("{:<24} {:7.1f} {:7.1f} {:7.1f} {:>7}  {}\n", name, times[queries / 2], p95,
                   times[queries * 99 / 100],
                   common ? "-" : text("{:.1f}%", 100.0 * found / queries),
                   holds ? "holds" : "MISSED"));
    return holds;
  }

 private:
  Base& base_;
  std::mt19937 random_{1};
  std::array<Language, 2> languages_{Language(false, random_), Language(true, random_)};
  std::vector<Words> passages_;
};

Result<bool> run(const std::string& folder) {
  const auto blobs = TRY(blobs::open_folder(folder + "/blobs"));
  Base base(folder, *blobs, "base");
  Bench bench(base);
  auto start = std::chrono::steady_clock::now();
  TRY(bench.fill());
  const BaseRecord counts = TRY(base.counts());
  os::print(text("{} passages and {} vectors of {} dimensions, made and stored in {:.0f} s\n",
                 counts.passages, counts.vectors, dimensions, milliseconds_since(start) / 1000));

  base.rest_after(0s);
  const Bytes on_disk{
      static_cast<std::int64_t>(std::filesystem::file_size(folder + "/base/base.db"))};
  start = std::chrono::steady_clock::now();
  TRY(base.search("first", embedded({1000}, 0), 5));
  os::print(text("They take {}. The first search, which loads the vectors, takes {:.0f} ms\n\n",
                 rough_size(on_disk), milliseconds_since(start)));

  os::print(text("{:<24} {:>7} {:>7} {:>7} {:>7}  p95 under {} ms\n", "query", "p50_ms", "p95_ms",
                 "p99_ms", "found", target_ms));
  bool holds = true;
  for (const int language : {0, 1}) {
    const char* name = language == 0 ? "English" : "Chinese";
    holds &= TRY(bench.measure(text("{}, 10 words", name), language, 10, false));
    holds &= TRY(bench.measure(text("{}, 40 words", name), language, 40, false));
    holds &= TRY(bench.measure(text("{}, 5 common words", name), language, 5, true));
  }

  start = std::chrono::steady_clock::now();
  TRY(base.remove("0", INT64_MAX));
  const double removing = milliseconds_since(start);
  TRY(base.tidy());
  os::print(
      text("\nRemoving a document takes {:.0f} ms, and then writing the index anew {:.1f} s\n",
           removing, (milliseconds_since(start) - removing) / 1000));
  return holds;
}

}  // namespace

int main(int argc, char** argv) {
  const Result<bool> holds = argc == 2 ? run(argv[1]) : invalid("usage: bench-knowledge FOLDER");
  if (!holds) os::tell(to_text(holds.error()));
  return holds.value_or(false) ? 0 : 1;
}
