#include "auth/throttle.h"

#include <gtest/gtest.h>

namespace gpuyard::auth {
namespace {

// Tries as fast as it is let, and gives how many tries that makes.
template <class Name, class Address>
int guesses_within(Duration time, Name name, Address address) {
  Throttle throttle;
  int guesses = 0;
  for (Duration now = 1h; now < 1h + time;) {
    const auto wait = throttle.attempt(name(guesses), address(guesses), now);
    now += wait.value_or(0s);
    guesses += wait ? 0 : 1;
  }
  return guesses;
}

std::string same(int /*guess*/) {
  return "x";
}

std::string ever_new(int guess) {
  return std::to_string(guess);
}

TEST(Throttle, ADayAllowsFewGuessesHoweverTheyAreSpread) {
  EXPECT_LT(guesses_within(24h, same, same), 120);
  EXPECT_LT(guesses_within(24h, same, ever_new), 400);
  EXPECT_LT(guesses_within(24h, ever_new, same), 9000);
}

TEST(Throttle, AStrangersFewGuessesDoNotLockTheUserOut) {
  Throttle throttle;
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(throttle.attempt("li", "far", 1h));
  EXPECT_EQ(throttle.attempt("li", "far", 1h), 2s);
  EXPECT_FALSE(throttle.attempt("li", "near", 1h));
}

TEST(Throttle, AWholeClassSignsInFromOneAddress) {
  Throttle throttle;
  for (int student = 0; student < 1000; ++student) {
    ASSERT_FALSE(throttle.attempt(ever_new(student), "campus", 1h));
    throttle.forgive(ever_new(student), "campus");
  }
}

TEST(Throttle, AFloodOfNamesFreesNobodyWhoIsHeldUp) {
  Throttle throttle;
  for (int i = 0; i < 5; ++i) throttle.attempt("li", "far", 1h);
  for (int i = 0; std::cmp_less(i, Throttle::max_tallies + 10); ++i)
    throttle.attempt(ever_new(i), ever_new(i), 1h + 1s);
  EXPECT_TRUE(throttle.attempt("li", "far", 1h + 1s));
}

}  // namespace
}  // namespace gpuyard::auth
