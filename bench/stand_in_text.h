// The "model" of the stand-in replica. As with a real one, each token follows from all the text
// before it, so a continuation that was given one byte too many or too few goes astray.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace bench {

struct Token {
  std::string_view text;  // one blank, and then none
  std::string_view json;  // the same, as it stands between quotes
};

#define BENCH_WORD(word) \
  Token {                \
    " " word, " " word   \
  }
inline constexpr std::array vocabulary = {
    BENCH_WORD("the"),
    BENCH_WORD("of"),
    BENCH_WORD("and"),
    BENCH_WORD("a"),
    BENCH_WORD("to"),
    BENCH_WORD("in"),
    BENCH_WORD("is"),
    BENCH_WORD("that"),
    BENCH_WORD("pool"),
    BENCH_WORD("card"),
    BENCH_WORD("node"),
    BENCH_WORD("team"),
    BENCH_WORD("job"),
    BENCH_WORD("waits"),
    BENCH_WORD("runs"),
    BENCH_WORD("ends."),
    BENCH_WORD("model"),
    BENCH_WORD("answer"),
    BENCH_WORD("first,"),
    BENCH_WORD("not"),
    BENCH_WORD("42"),
    BENCH_WORD("{x}"),
    BENCH_WORD("data:"),
    BENCH_WORD("[DONE]"),
    BENCH_WORD("模型"),
    BENCH_WORD("显卡"),
    BENCH_WORD("café"),
    BENCH_WORD("🙂"),
    Token{" \"so\"", R"( \"so\")"},
    Token{" a\\b", R"( a\\b)"},
    Token{" end\n\n", R"( end\n\n)"},
    Token{" \tif", R"( \tif)"},
};
#undef BENCH_WORD

class Context {
 public:
  void read(std::string_view text) {
    for (const char byte : text) hash_ = (hash_ ^ static_cast<unsigned char>(byte)) * fnv_prime;
    tokens_ += std::ranges::count(text, ' ');
  }

  // A chat's template, which counts as no token.
  void begin_turn(std::string_view role) {
    read("\x01");
    read(role);
    read("\x02");
  }

  const Token& generate() {
    const std::uint64_t mixed = (hash_ ^ (hash_ >> 31)) * 0x9e3779b97f4a7c15;
    const Token& token = vocabulary.at((mixed >> 40) % vocabulary.size());
    read(token.text);
    return token;
  }

  std::int64_t tokens() const { return tokens_; }

 private:
  static constexpr std::uint64_t fnv_prime = 0x100000001b3;

  std::uint64_t hash_ = 0xcbf29ce484222325;
  std::int64_t tokens_ = 0;
};

}  // namespace bench
